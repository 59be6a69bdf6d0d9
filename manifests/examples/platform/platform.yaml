# yaml-language-server: $schema=../../../docs/project.schema.json
apiVersion: kapp.k14s.io/v1alpha1
kind: Project
name: platform
apps:
# A chart that brings the kind Database, and runs its operator.
- name: databases
  namespace: databases
  chart: ./databases
  waitTimeout: 5m
# The Namespace in which the apps below live, and its limits.
- name: tenants
  namespace: platform
  files: [tenants.yaml]
# It follows the two above without saying so: it has a Database, and lives in their Namespace.
- name: orders
  namespace: store
  files: [orders.yaml]
- name: storefront
  namespace: store
  chart: ./storefront
  needs: [orders]
environments:
- name: staging
  contexts: [staging]
- name: prod
  contexts: [prod-eu, prod-us]
  apps:
    storefront:
      values: [storefront-prod.yaml]
