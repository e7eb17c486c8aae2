# One daemon on the first GPU. It needs a file of tokens: see docs/guide/deploy.md.
name: c32

services:
  c32d:
    image: c32:0.2.0
    build:
      context: ../..
      dockerfile: deploy/image/Dockerfile
    environment:
      C32_DEVICES: cuda:0
      C32_TOKEN_FILE: /run/secrets/tokens
    secrets: [tokens]
    volumes: ["data:/var/lib/c32"]
    ports: ["127.0.0.1:3232:3232", "127.0.0.1:9232:9232"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 30s # the default --grace, and 5 s more
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

secrets:
  tokens:
    file: secrets/tokens

volumes:
  data:
