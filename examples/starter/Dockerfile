FROM node:24-slim AS build
WORKDIR /app
COPY package*.json ./
# Matchfleet comes from node_modules, since a tarball or a git URL may be out of the build's reach.
COPY node_modules/matchfleet /tmp/package
RUN tar czf /tmp/matchfleet.tgz -C /tmp package \
  && npm install /tmp/matchfleet.tgz --omit=dev --ignore-scripts --no-audit --no-fund
COPY . .

FROM node:24-slim
WORKDIR /app
COPY --from=build /app .
ENV NODE_ENV=production MATCHFLEET_GAME=/app/game.ts PATH=/app/node_modules/.bin:$PATH
# A number, because Kubernetes cannot tell whether a name is root.
USER 1000:1000
ENTRYPOINT ["matchfleet"]
