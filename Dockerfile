# Builds the Provider or the Function, for those who build every image with Docker. See docs/packages.md.
ARG BASE_IMAGE=node:24-slim

# The bundle is plain JavaScript, so one build serves every architecture with no emulation.
FROM --platform=$BUILDPLATFORM node:24-slim AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npx tsx scripts/package/unpack.ts provider /out/provider \
 && npx tsx scripts/package/unpack.ts function /out/function

FROM ${BASE_IMAGE} AS function
COPY --from=build /out/function /
USER 2000:2000
ENTRYPOINT ["node", "/app/tfagents.js", "function"]

FROM ${BASE_IMAGE} AS provider
COPY --from=build /out/provider /
USER 2000:2000
ENTRYPOINT ["node", "/app/tfagents.js", "provider"]
