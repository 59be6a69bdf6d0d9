# Each scenario makes an object named "it" from `first`, lets others act on it
# (`then`: arguments for kubectl), and deploys `first` with the merge patch `next`.
# What a real server answered is in recorded.jsonl: see record_test.go.
bases:
- &deployment
  apiVersion: apps/v1
  kind: Deployment
  spec:
    selector: {matchLabels: {app: it}}
    template:
      metadata: {labels: {app: it}}
      spec:
        containers: [{name: main, image: "example.com/it:1"}]
- &service
  apiVersion: v1
  kind: Service
  spec: {selector: {app: it}, ports: [{name: web, port: 80}]}
- &configmap {apiVersion: v1, kind: ConfigMap, data: {a: "1", b: "2"}}
- &secret {apiVersion: v1, kind: Secret, stringData: {code: canary-one, other: canary-same}}
- &job
  apiVersion: batch/v1
  kind: Job
  spec:
    suspend: true
    template: {spec: {restartPolicy: Never, containers: [{name: main, image: example.com/it}]}}
- &role
  apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
- &widget {apiVersion: merge.example.com/v1, kind: Widget, spec: {size: 1, routes: [{host: a}], ports: [{port: 80}]}}
- &image {spec: {template: {spec: {containers: [{name: main, image: "example.com/it:2"}]}}}}
- &imageChange 'spec.template.spec.containers[name=main].image: "example.com/it:1" -> "example.com/it:2"'
- &label {metadata: {labels: {release: "2"}}}
- &labelChange 'metadata.labels.release: null -> "2"'
- &noOriginal {metadata: {annotations: {kapp.k14s.io/disable-original: ""}}}
- &others
  - [scale, --replicas=3]
  - [annotate, example.com/audited=yes, --field-manager=auditor]
  - [rollout restart]

scenarios:
- name: spellings that the server normalises
  first: *deployment
  with:
    metadata: {annotations: {}}
    spec:
      strategy: {}
      template:
        spec:
          hostNetwork: false
          nodeSelector: {}
          tolerations: []
          containers:
          - name: main
            image: example.com/it
            imagePullPolicy: ""
            args: null
            env: [{name: A, value: ""}, {name: B, value: "1"}, {name: B, value: "2"}]
            ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]
            resources: {limits: {cpu: 0.5, memory: 1024Mi}}
- name: controllers' fields stay
  first: *deployment
  then: *others
  next: *image
  changes: [*imageChange]
- name: revert takes controllers' fields too
  first: *deployment
  then: *others
  foreign: revert
  changes:
  - 'metadata.annotations["example.com/audited"]: "yes" -> null'
  - 'spec.replicas: 3 -> 1'
  - 'spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]: * -> null'
  drift:
  - 'metadata.annotations["example.com/audited"] by auditor'
  - spec.replicas by kubectl
  - 'spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"] by kubectl-rollout'
  needsDryRun: true
- name: replicas stay when the manifest drops them
  first: *deployment
  with: {spec: {replicas: 2}}
  next: {spec: {replicas: null}}
- name: replicas that the manifest sets are restored
  first: *deployment
  with: {spec: {replicas: 2}}
  then: [[scale, --replicas=5]]
  changes: ['spec.replicas: 5 -> 2']
  drift: [spec.replicas by kubectl]
  needsDryRun: true
- name: hand edits are reverted
  first: *deployment
  then:
  - [label, by=hand]
  - [set env, DEBUG=1]
  - [patch, -p, '{"spec":{"revisionHistoryLimit":3,"template":{"spec":{"containers":[{"name":"main","livenessProbe":{"tcpSocket":{"port":1}}}]}}}}']
  changes:
  - 'metadata.labels.by: "hand" -> null'
  - 'spec.revisionHistoryLimit: 3 -> 10'
  - 'spec.template.spec.containers[name=main].env[name=DEBUG]: * -> null'
  - 'spec.template.spec.containers[name=main].livenessProbe.*'
  drift:
  - metadata.labels.by by kubectl-label
  - spec.revisionHistoryLimit by kubectl-patch
  - spec.template.spec.containers[name=main].env[name=DEBUG] by kubectl-set
  - spec.template.spec.containers[name=main].livenessProbe by kubectl-patch
  needsDryRun: true
- name: keep leaves hand edits
  first: *deployment
  then: [[label, by=hand], [set env, DEBUG=1]]
  foreign: keep
  next: *image
  changes: [*imageChange]
- name: the annotation wins over the flag
  first: *configmap
  with: {metadata: {annotations: {kapp.k14s.io/foreign-fields: keep}}}
  then: [[label, by=hand]]
  foreign: revert
- name: a removed false is restored
  first: *deployment
  with: {spec: {template: {spec: {automountServiceAccountToken: false}}}}
  then: [[patch, -p, '{"spec":{"template":{"spec":{"automountServiceAccountToken":null}}}}']]
  changes: ['spec.template.spec.automountServiceAccountToken: null -> false']
  drift: ['spec.template.spec.automountServiceAccountToken by ']
  needsDryRun: true
- name: a field that the server drops settles
  first: *deployment
  with: {spec: {noSuchField: 1}}
  needsDryRun: true
- name: strategy type
  first: *deployment
  next: {spec: {strategy: {type: Recreate}}}
  changes: ['spec.strategy.rollingUpdate.*', 'spec.strategy.type: "RollingUpdate" -> "Recreate"']
- name: probe handler
  first: *deployment
  with: {spec: {template: {spec: {containers: [{name: main, image: "i:1", readinessProbe: {httpGet: {port: 80}}}]}}}}
  next: {spec: {template: {spec: {containers: [{name: main, image: "i:1", readinessProbe: {tcpSocket: {port: 80}}}]}}}}
  changes:
  - spec.template.spec.containers[name=main].readinessProbe.httpGet.*
  - 'spec.template.spec.containers[name=main].readinessProbe.tcpSocket.port: null -> 80'
  needsDryRun: true
- name: volume source
  first: *deployment
  with: {spec: {template: {spec: {volumes: [{name: v, configMap: {name: c}}]}}}}
  next: {spec: {template: {spec: {volumes: [{name: v, emptyDir: {}}]}}}}
  changes: ['spec.template.spec.volumes[name=v].configMap.*', 'spec.template.spec.volumes[name=v].emptyDir: null -> {}']
  needsDryRun: true
- name: pull policy follows the tag
  first: *deployment
  next: {spec: {template: {spec: {containers: [{name: main, image: "example.com/it:latest"}]}}}}
  changes:
  - 'spec.template.spec.containers[name=main].image: *'
  - 'spec.template.spec.containers[name=main].imagePullPolicy: "IfNotPresent" -> "Always"'
- name: dropping a field that equals its default
  first: *deployment
  with: {spec: {revisionHistoryLimit: 10}}
  next: {spec: {revisionHistoryLimit: null}}
- name: service account changes
  first: *deployment
  with: {spec: {template: {spec: {serviceAccountName: a}}}}
  next: {spec: {template: {spec: {serviceAccountName: b}}}}
  changes: ['spec.template.spec.serviceAccount: "a" -> "b"', 'spec.template.spec.serviceAccountName: "a" -> "b"']
- name: service account in the old spelling
  first: *deployment
  with: {spec: {template: {spec: {serviceAccount: a}}}}
  next: {spec: {template: {spec: {serviceAccount: b}}}}
  changes: ['spec.template.spec.serviceAccount: "a" -> "b"', 'spec.template.spec.serviceAccountName: "a" -> "b"']
- name: service account goes after server-side apply
  by: [apply, --server-side]
  first: *deployment
  with: {spec: {template: {spec: {serviceAccountName: a}}}}
  next: {spec: {template: {spec: {serviceAccountName: null}}}}
  changes: ['spec.template.spec.serviceAccount: "a" -> null', 'spec.template.spec.serviceAccountName: "a" -> null']
  needsDryRun: true
- name: reordered variables
  first: *deployment
  with: {spec: {template: {spec: {containers: [{name: main, image: "i:1", env: [{name: A, value: a}, {name: B, value: b}]}]}}}}
  next: {spec: {template: {spec: {containers: [{name: main, image: "i:1", env: [{name: B, value: b}, {name: A, value: a}]}]}}}}
  changes: ['spec.template.spec.containers[name=main].env: *']
- name: repeated variables
  first: *deployment
  with: {spec: {template: {spec: {containers: [{name: main, image: "i:1", env: [{name: A, value: a}, {name: A, value: b}]}]}}}}
  next: {spec: {template: {spec: {containers: [{name: main, image: "i:1", env: [{name: A, value: b}]}]}}}}
  changes: ['spec.template.spec.containers[name=main].env: * -> [{"name":"A","value":"b"}]']
- name: a controller's sidecar stays, in its place
  first: *deployment
  then: [[patch, --field-manager=mesh, --type=json, -p, '[{"op":"add","path":"/spec/template/spec/containers/0","value":{"name":"proxy","image":"p:1"}}]']]
  next: *image
  changes: [*imageChange]
- name: a container port changes
  first: *deployment
  with: {spec: {template: {spec: {containers: [{name: main, image: "i:1", ports: [{containerPort: 80}]}]}}}}
  next: {spec: {template: {spec: {containers: [{name: main, image: "i:1", ports: [{containerPort: 81}]}]}}}}
  changes: ['spec.template.spec.containers[name=main].ports[0].containerPort: 80 -> 81']
- name: resources are dropped
  first: *deployment
  with: {spec: {template: {spec: {containers: [{name: main, image: "i:1", resources: {limits: {cpu: 1}}}]}}}}
  next: {spec: {template: {spec: {containers: [{name: main, image: "i:1"}]}}}}
  changes: ['spec.template.spec.containers[name=main].resources.limits.cpu: "1" -> null']
- name: no original, unchanged
  first: *deployment
  with: *noOriginal
- name: no original, changed
  first: *configmap
  with: *noOriginal
  next: {data: {a: "3", b: null}}
  changes: ['data.a: "1" -> "3"', 'data.b: "2" -> null']
  needsDryRun: true
- name: no original, normalised
  first: {apiVersion: v1, kind: ResourceQuota, spec: {hard: {count/foos.example.com: 1000, requests.storage: 1024Mi}}}
  with: *noOriginal
- name: adopted from client-side apply
  by: [apply]
  first: *deployment
  with: {spec: {minReadySeconds: 3}}
  next: {spec: {minReadySeconds: null}}
  changes: ['metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]: * -> null', 'spec.minReadySeconds: 3 -> null']
  needsDryRun: true
- name: adopted from server-side apply
  by: [apply, --server-side]
  first: *deployment
  next: {spec: {strategy: {type: Recreate}}}
  changes: ['spec.strategy.rollingUpdate.*', 'spec.strategy.type: "RollingUpdate" -> "Recreate"']
  needsDryRun: true
- name: adopted from kubectl create
  by: [create]
  first: *deployment
  next: *label
  changes: [*labelChange]
- name: adopted from Helm
  by: [create, --field-manager=helm]
  first: *deployment
  next: *image
  changes: [*imageChange]
  needsDryRun: true
- name: a field is dropped after adoption from Helm
  by: [create, --field-manager=helm]
  first: *configmap
  then: [[deploy]]
  next: {data: {b: null}}
  changes: ['data.b: "2" -> null']
- name: a dropped field that a controller has changed stays
  first: *configmap
  then: [[patch, --field-manager=tuner, -p, '{"data":{"b":"9"}}']]
  next: {data: {b: null}}
- name: without managedFields
  first: *deployment
  with: {metadata: {labels: {old: x}}}
  then: [[label, by=hand], [patch, --type=merge, -p, '{"metadata":{"managedFields":[{}]}}']]
  next: {metadata: {labels: {old: null}}}
  changes: ['metadata.labels.old: "x" -> null']
- name: node ports and addresses stay
  first: *service
  with: {spec: {type: NodePort}}
  next: {spec: {ports: [{name: web, port: 81}]}}
  changes: ['spec.ports[name=web].port: 80 -> 81', 'spec.ports[name=web].targetPort: 80 -> 81']
- name: node port to cluster IP
  first: *service
  with: {spec: {type: NodePort, sessionAffinity: ClientIP}}
  next: {spec: {type: null, sessionAffinity: null}}
  changes:
  - 'spec.externalTrafficPolicy: "Cluster" -> null'
  - 'spec.ports[name=web].nodePort: * -> null'
  - 'spec.sessionAffinity: "ClientIP" -> "None"'
  - spec.sessionAffinityConfig.*
  - 'spec.type: "NodePort" -> "ClusterIP"'
- name: cluster IP to external name
  first: *service
  next: {spec: {type: ExternalName, externalName: example.com}}
  changes:
  - 'spec.clusterIP: * -> null'
  - 'spec.clusterIPs: * -> null'
  - 'spec.externalName: null -> "example.com"'
  - 'spec.internalTrafficPolicy: "Cluster" -> null'
  - 'spec.ipFamilies: * -> null'
  - 'spec.ipFamilyPolicy: * -> null'
  - 'spec.type: "ClusterIP" -> "ExternalName"'
- name: a selector is merged key by key
  first: *service
  with: {spec: {selector: {tier: a}}}
  then: [[patch, --field-manager=rollouts, -p, '{"spec":{"selector":{"hash":"x"}}}']]
  next: {spec: {selector: {tier: null}}}
  changes: ['spec.selector.tier: "a" -> null']
- name: a selector edited by hand
  first: *service
  then: [[patch, -p, '{"spec":{"selector":{"debug":"x"}}}']]
  changes: ['spec.selector.debug: "x" -> null']
  drift: [spec.selector.debug by kubectl-patch]
  needsDryRun: true
- name: a Job keeps its selector
  first: *job
  next: *label
  changes: ['metadata.labels.release: null -> "2"']
- name: a bare Pod
  first:
    apiVersion: v1
    kind: Pod
    spec:
      schedulerName: none
      tolerations: [{key: a, operator: Exists}]
      containers: [{name: main, image: example.com/it, resources: {limits: {cpu: 1}}}]
  next:
    spec:
      tolerations: [{key: a, operator: Exists}, {key: b, operator: Exists}]
      containers: [{name: main, image: "example.com/it:2", resources: {limits: {cpu: 1}}}]
  changes: ['spec.containers[name=main].image: *', 'spec.tolerations: *']
- name: claim templates stay as they are
  first:
    <<: *deployment
    kind: StatefulSet
  with:
    spec:
      replicas: 0
      volumeClaimTemplates: [{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}]
  next: *image
  changes: [*imageChange]
- name: a bound claim
  first: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {storageClassName: none, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  then: [[wait, "--for=jsonpath={.status.phase}=Bound"]]
  next: *label
  changes: [*labelChange]
- name: a secret value changes
  first: *secret
  next: {stringData: {code: canary-two}}
  changes: ['data.code: *']
  needsDryRun: true
- name: a secret moves to data
  first: *secret
  next: {stringData: {code: null}, data: {code: Y2FuYXJ5LW9uZQ==}}
- name: a secret key goes
  first: *secret
  next: {stringData: {code: null}}
  changes: ['data.code: * -> null']
- name: a secret is adopted
  by: [apply]
  first: *secret
  next: {stringData: {code: canary-two}}
  changes: ['data.code: *', 'metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]: * -> null']
  needsDryRun: true
- name: the last key is replaced by hand
  first: {apiVersion: v1, kind: ConfigMap, data: {a: "1"}}
  then: [[patch, -p, '{"data":{"a":null,"z":"1"}}']]
  changes: ['data.a: null -> "1"', 'data.z: "1" -> null']
  drift: ['data.a by ', data.z by kubectl-patch]
  needsDryRun: true
- name: finalizers and owners
  first: *configmap
  with: {metadata: {finalizers: [example.com/old]}}
  then: [[patch, -p, '{"metadata":{"finalizers":["example.com/theirs"]}}']]
  next: {metadata: {finalizers: [example.com/new]}}
  changes: ['metadata.finalizers*']
- name: an atomic list edited by hand
  first: *role
  then: [[patch, --type=json, -p, '[{"op":"add","path":"/rules/0/resourceNames","value":["x"]}]']]
  changes: ['rules[0].resourceNames: ["x"] -> null']
  drift: [rules by kubectl-patch]
  needsDryRun: true
- name: an atomic list that a controller tunes
  first: *widget
  then: [[patch, --type=merge, --field-manager=canary, -p, '{"spec":{"routes":[{"host":"a","weight":20}]}}']]
  with: {spec: {routes: [{host: a, weight: 50}]}}
  changes: ['spec.routes[0].weight: 20 -> 50']
  drift: [spec.routes by canary]
  needsDryRun: true
- name: keep leaves a list that a controller tunes
  first: *widget
  then: [[patch, --type=merge, --field-manager=canary, -p, '{"spec":{"routes":[{"host":"a","weight":20}]}}']]
  foreign: keep
  next: {spec: {size: 2}}
  changes: ['spec.size: 1 -> 2']
- name: pull secrets that a platform adds
  first: {apiVersion: v1, kind: ServiceAccount, imagePullSecrets: [{name: own}]}
  then: [[patch, --field-manager=platform, -p, '{"imagePullSecrets":[{"name":"own"},{"name":"theirs"}]}']]
- name: pull secrets that a controller replaces
  first: {apiVersion: v1, kind: ServiceAccount, imagePullSecrets: [{name: own}]}
  then: [[patch, --field-manager=platform, -p, '{"imagePullSecrets":[{"name":"theirs"}]}']]
  changes: ['imagePullSecrets*']
  drift: [imagePullSecrets by platform]
  needsDryRun: true
- name: selectors that AKS adds to a webhook
  first:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: merge-recording}
    webhooks:
    - name: a.example.com
      admissionReviewVersions: [v1]
      sideEffects: None
      clientConfig: {url: "https://127.0.0.1:1"}
      namespaceSelector: {matchExpressions: [{key: own, operator: Exists}]}
  then:
  - - patch
    - --field-manager=admissionsenforcer
    - --type=json
    - -p
    - '[{"op":"add","path":"/webhooks/0/namespaceSelector/matchExpressions/-","value":{"key":"control-plane","operator":"DoesNotExist"}}]'
- name: a controller's value yields to valueFrom
  first: *deployment
  with: {spec: {template: {spec: {containers: [{name: main, image: "i:1", env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}]}}}}
  then: [[patch, --field-manager=tuner, --type=json, -p, '[{"op":"replace","path":"/spec/template/spec/containers/0/env/0","value":{"name":"A","value":"x"}}]']]
  changes: ['*.env[name=A].value: "x" -> null', '*.env[name=A].valueFrom.fieldRef.*']
  drift:
  - spec.template.spec.containers[name=main].env[name=A].value by tuner
  - 'spec.template.spec.containers[name=main].env[name=A].valueFrom.fieldRef.fieldPath by '
  needsDryRun: true
- name: a key goes that kapp wrote under another name
  first: *secret
  then: [[patch, --type=json, -p, '[{"op":"replace","path":"/metadata/managedFields/0/manager","value":"deployer"}]']]
  next: {stringData: {code: null}}
  changes: ['data.code: * -> null']
- name: a CRD with values that the server leaves out
  first:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gizmos.merge.example.com}
    spec:
      group: merge.example.com
      names: {kind: Gizmo, plural: gizmos, shortNames: []}
      scope: Namespaced
      preserveUnknownFields: false
      versions:
      - name: v1
        served: true
        storage: true
        deprecated: false
        additionalPrinterColumns: [{name: A, type: string, jsonPath: .a, priority: 0}]
        schema:
          openAPIV3Schema:
            type: object
            properties:
              a: {type: boolean, default: false, description: ""}
              b: {type: array, minItems: 0, items: {type: number, minimum: 0.0, nullable: false}}
              c: {type: object, required: [], additionalProperties: {type: string, nullable: false}}
  then: [[wait, --for=condition=Established]]
- name: defaults in an atomic list
  first: *widget
  next: {spec: {routes: [{host: b}], ports: [{port: 80, note: x}]}}
  changes: ['spec.ports[0].note: null -> "x"', 'spec.routes[0].host: "a" -> "b"']
  needsDryRun: true
- name: subjects keep their defaulted group
  first:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    roleRef: {kind: Role, name: it}
    subjects: [{kind: User, name: a}]
  next: {subjects: [{kind: ServiceAccount, name: s}, {kind: User, name: a}]}
  changes: ['subjects[name=s]: null -> *']
  needsDryRun: true
- name: a status without a subresource survives
  first: *widget
  then: [[patch, --type=merge, --field-manager=operator, -p, '{"status":{"phase":"Done"}}']]
  next: *label
  changes: [*labelChange]
- name: a pruned field of a custom resource settles
  first: *widget
  with: {spec: {pruned: x}}
  needsDryRun: true
- name: an injected CA bundle follows its webhook
  first:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: merge-recording}
    webhooks:
    - &hook {name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://127.0.0.1:1"}}
  then: [[patch, --field-manager=injector, -p, '{"webhooks":[{"name":"a.example.com","clientConfig":{"caBundle":"Q0E="}}]}']]
  next: {webhooks: [{<<: *hook, name: b.example.com}, *hook]}
  changes: ['webhooks[name="b.example.com"]: null -> *']
- name: an aggregated role
  first:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: merge-recording}
    aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}]}
    rules: []
  then: [[wait, "--for=jsonpath={.rules[0].verbs[0]}"]]
  next: *label
  changes: [*labelChange]
- name: a Namespace made by kubectl
  by: [create]
  first: {apiVersion: v1, kind: Namespace, metadata: {name: merge-recording-made}}
  next: *label
  changes: [*labelChange]
- name: a DaemonSet without an original
  first: {<<: *deployment, kind: DaemonSet}
  with:
    <<: *noOriginal
    spec: {template: {spec: {nodeSelector: {no-such: node}}}}
- name: a StatefulSet without an original
  first: {<<: *deployment, kind: StatefulSet}
  with: {<<: *noOriginal, spec: {replicas: 0}}
- name: a CRD loses its conversion webhook
  first:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gadgets.merge.example.com}
    spec:
      group: merge.example.com
      names: {kind: Gadget, plural: gadgets}
      scope: Namespaced
      preserveUnknownFields: false
      versions: [{name: v1, served: true, storage: true, deprecated: false, schema: {openAPIV3Schema: {type: object}}}]
      conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1"}}}
  then:
  - [wait, --for=condition=Established]
  - [patch, --type=merge, --field-manager=injector, -p, '{"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":"LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJMakNCNGFBREFnRUNBaFJ2MnZzOERUYjVqVkdkd3JpcnJUMXdCaFp0MERBRkJnTXJaWEF3RERFS01BZ0cKQTFVRUF3d0JZVEFnRncweU5qRXlNalV4TlRReU1qWmFHQTh5TVRJMk1USXdNVEUxTkRJeU5sb3dEREVLTUFnRwpBMVVFQXd3QllUQXFNQVVHQXl0bGNBTWhBTXFNb3pzY2dGSjdYL2pscjVFQ2JkcG1kMDJJdWxCcXh6d0pjSkpzCmVCMlVvMU13VVRBZEJnTlZIUTRFRmdRVUttQ3U1WUoyeE56d0poNmREYlBjMG9DaXpITXdId1lEVlIwakJCZ3cKRm9BVUttQ3U1WUoyeE56d0poNmREYlBjMG9DaXpITXdEd1lEVlIwVEFRSC9CQVV3QXdFQi96QUZCZ01yWlhBRApRUUR3cVZBa0dCc3Q0KzJpLzRlOTRWUUJOTHVzbGlpNGlqL0IwcnJJV2R1S1B2MDk5VklmSllYMkZxLzU4djdICm1laU5QZ1U5NCtKR3B2YUpYSFo3dzdzQQotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg=="}}}}}']
  next: {spec: {conversion: null}}
  changes: ['spec.conversion.strategy: "Webhook" -> "None"', spec.conversion.webhook.*]
- name: a probe goes after adoption from Helm
  by: [create, --field-manager=helm]
  first: *deployment
  with: {spec: {template: {spec: {containers: [{name: main, image: "i:1", readinessProbe: {httpGet: {port: 80}}}]}}}}
  then: [[deploy]]
  next: {spec: {template: {spec: {containers: [{name: main, image: "i:1"}]}}}}
  changes: ['spec.template.spec.containers[name=main].readinessProbe.*']
  needsDryRun: true
