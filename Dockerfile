# OpenTofu supports 1.12 until 1 February 2027.
ARG OPENTOFU_VERSION=1.12.6

FROM node:26-trixie-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM ghcr.io/opentofu/opentofu:${OPENTOFU_VERSION}-minimal AS opentofu
FROM mambaorg/micromamba:2 AS micromamba

FROM node:26-trixie-slim AS runtime
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ansible-core ca-certificates curl git openssh-client \
  && rm -rf /var/lib/apt/lists/*
COPY --from=opentofu /usr/local/bin/tofu /usr/local/bin/tofu
COPY --from=build /app/package.json /app/LICENSE /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY --from=build /app/templates /app/templates
RUN ln -s /app/dist/src/cli/main.js /usr/local/bin/muster && install -d -o node -g node /data
USER node
ENTRYPOINT ["muster"]

# The sandbox fetches its other programs when it first starts, and keeps them in /data.
FROM runtime AS sandbox
COPY --from=micromamba /bin/micromamba /usr/local/bin/micromamba
ENV MUSTER_CONFIG=/data/sandbox/muster.yaml XDG_CACHE_HOME=/data/cache
CMD ["sandbox", "--dir", "/data/sandbox"]

FROM runtime AS service
ENV MUSTER_CONFIG=/config/muster.yaml
CMD ["serve"]
