apiVersion: v2
name: databases
version: 1.0.0
