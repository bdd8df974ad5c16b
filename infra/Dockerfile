# The forwarder, the webhook server and the exporter. From the project's root:
#   docker build --file infra/Dockerfile --tag registry.example.com/ashore:0.1.0 .
FROM --platform=$BUILDPLATFORM node:24-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY infra infra
COPY lib lib
RUN node infra/image.ts

# Nothing runs in this stage, so any architecture builds without emulation.
FROM node:24-slim
COPY --from=build /src/dist/forwarder /app
USER 65532:65532
ENTRYPOINT ["node", "/app/index.mjs"]
