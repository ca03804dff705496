# Fetches the agent from the state store with the instance's own role, checks its hash, and starts it.
set -euo pipefail
agent=/opt/prusik/bin/prusik-node
metadata=${AWS_EC2_METADATA_SERVICE_ENDPOINT:-http://169.254.169.254}
endpoint=${AWS_ENDPOINT_URL:-https://s3.$region.amazonaws.com}
if [[ $region == cn-* && -z ${AWS_ENDPOINT_URL:-} ]]; then endpoint+=.cn; fi

field() { sed -n "s/.*\"$1\" *: *\"\([^\"]*\)\".*/\1/p"; }
digest() { openssl dgst -sha256 "$@" | sed 's/.* //'; }
hmac() { printf %s "$2" | digest -mac HMAC -macopt "$1"; }

# Not every image has a curl that can sign, and few have the AWS CLI.
fetch() {
  local token roles credentials id secret session now scope headers request signing part signature
  token=$(curl -fsS -m 10 -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 60' "$metadata/latest/api/token") || return
  roles=$metadata/latest/meta-data/iam/security-credentials/
  roles+=$(curl -fsS -m 10 -H "X-aws-ec2-metadata-token: $token" "$roles") || return
  credentials=$(curl -fsS -m 10 -H "X-aws-ec2-metadata-token: $token" "$roles") || return
  id=$(field AccessKeyId <<<"$credentials")
  secret=$(field SecretAccessKey <<<"$credentials")
  session=$(field Token <<<"$credentials")

  now=$(date -u +%Y%m%dT%H%M%SZ)
  scope=${now:0:8}/$region/s3/aws4_request
  headers='host;x-amz-content-sha256;x-amz-date;x-amz-security-token'
  request=$(printf 'GET\n/%s/%s\n\nhost:%s\nx-amz-content-sha256:UNSIGNED-PAYLOAD\nx-amz-date:%s\nx-amz-security-token:%s\n\n%s\nUNSIGNED-PAYLOAD' \
    "$bucket" "$key" "${endpoint#*://}" "$now" "$session" "$headers" | digest)
  signing=key:AWS4$secret
  for part in ${scope//\// }; do signing=hexkey:$(hmac "$signing" "$part"); done
  signature=$(hmac "$signing" "AWS4-HMAC-SHA256"$'\n'"$now"$'\n'"$scope"$'\n'"$request")

  curl -fsS -m 600 -o "$agent.new" "$endpoint/$bucket/$key" \
    -H 'X-Amz-Content-Sha256: UNSIGNED-PAYLOAD' -H "X-Amz-Date: $now" -H "X-Amz-Security-Token: $session" \
    -H "Authorization: AWS4-HMAC-SHA256 Credential=$id/$scope, SignedHeaders=$headers, Signature=$signature" || return
  sha256sum --check --quiet <<<"$sha256  $agent.new"
}

mkdir -p "${agent%/*}" /etc/prusik /etc/systemd/system
until why=$(fetch 2>&1); do
  echo "prusik: cannot get the agent from s3://$bucket/$key (${why//$'\n'/ }); trying again" | tee -a /dev/console || true
  sleep 5
done
chmod 755 "$agent.new"
mv "$agent.new" "$agent"
printf '%s\n' "$config" >/etc/prusik/boot.json

# Containers' shims are not the agent's children to kill: pods outlive a restart of the agent.
cat >/etc/systemd/system/prusik-node.service <<UNIT
[Unit]
Description=prusik's agent
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
EnvironmentFile=-/etc/environment
ExecStart=$agent run aws
Restart=always
RestartSec=1
KillMode=process
Delegate=yes
LimitNOFILE=1048576
TasksMax=infinity
OOMScoreAdjust=-999
StandardOutput=journal+console

[Install]
WantedBy=multi-user.target
UNIT
systemctl daemon-reload
systemctl enable --now --no-block prusik-node.service
