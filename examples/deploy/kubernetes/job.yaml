# One run without a controller. A pod that is evicted or fails is followed by another,
# which goes on from the checkpoint.
apiVersion: batch/v1
kind: Job
metadata: {name: billing-2027-01-31}
spec:
  backoffLimit: 4
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      # An eviction is no failed attempt.
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
      # A bad job file, and parked work, need a person.
      - {action: FailJob, onExitCodes: {containerName: master, operator: In, values: [2, 4]}}
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: master
          image: millrace:latest
          command: [master, run, /jobs/billing.yaml, date=2027-01-31, --json, --log-format, json]
          envFrom: [{secretRef: {name: millrace-master}}, {secretRef: {name: millrace-work}}]
