# docker build -t my-game:1 --build-arg GAME=FOLDER .

FROM node:24-slim AS package
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.mjs && rm dist/.tsbuildinfo

FROM node:24-slim AS dependencies
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund \
  && find node_modules -type f \( -name '*.d.ts' -o -name '*.d.[cm]ts' -o -name '*.map' \) -delete

FROM node:24-slim AS runtime
WORKDIR /app
COPY --from=dependencies /app/node_modules node_modules
COPY package.json LICENSE ./
COPY --from=package /app/dist dist
RUN ln -s /app/dist/cli/main.js /usr/local/bin/matchfleet

# The bundle refers to packages and data files by path, so it is made where it will run.
FROM runtime AS game
ARG GAME=examples/arena
COPY scripts/bundle-game.mjs scripts/
COPY ${GAME} game/source
RUN if [ -f game/source/package-lock.json ]; then npm ci --prefix game/source --omit=dev --no-audit --no-fund; fi \
  && node scripts/bundle-game.mjs game/source game

FROM runtime
COPY --from=game /app/game game
ENV NODE_ENV=production MATCHFLEET_GAME=/app/game/game.mjs
# A number, because Kubernetes cannot tell whether a name is root.
USER 1000:1000
EXPOSE 7700 7701 7702 7777 7777/udp 9464
ENTRYPOINT ["matchfleet"]
CMD ["--help"]
