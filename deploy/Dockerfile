# From the repository's root: `docker build -f deploy/Dockerfile .`, with `--target runner` for a runner.

FROM python:3.11-slim-bookworm AS build
ARG EXTRAS=github,gitlab,jira,slack,vault,a2a,ag-ui,temporal
COPY . /source
RUN python -m venv /opt/workcore \
    && /opt/workcore/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]"

FROM python:3.11-slim-bookworm AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home workcore \
    && install -d -o workcore -g workcore -m 700 /var/lib/workcore
COPY --from=build /opt/workcore /opt/workcore
ENV PATH=/opt/workcore/bin:$PATH WORKCORE_HOME=/var/lib/workcore
# Each sandbox leaves a process for the first one to reap.
ENTRYPOINT ["tini", "--", "workcore"]

FROM node:22-bookworm-slim AS node

FROM base AS runner
ARG HARNESSES="claude codex"
COPY --from=node /usr/local/bin/node /usr/local/bin/
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
ENV WORKCORE_TOOLS=/opt/tools
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx \
    && apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap git git-lfs make openssh-client ripgrep socat \
    && rm -rf /var/lib/apt/lists/* \
    && python -m workcore.embedded.install srt ${HARNESSES} \
    && chmod -R a+rX /opt/tools
USER 10001

FROM base AS service
USER 10001
