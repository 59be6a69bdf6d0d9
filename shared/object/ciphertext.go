package object

// AnnotationAllowCiphertext marks an object whose SOPS ciphertext is decrypted in the cluster.
const AnnotationAllowCiphertext = "kapp.k14s.io/allow-ciphertext"
