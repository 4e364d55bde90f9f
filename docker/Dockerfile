# From the repository's root: docker build -f docker/Dockerfile -t thinkwheel .
# BASE may be any image based on Debian, with Python 3.11 or later, its headers and its venv module.
ARG BASE=python:3.13.9-slim-bookworm

FROM ${BASE} AS build
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev
COPY . /source
RUN python3 -m venv /opt/thinkwheel \
    && /opt/thinkwheel/bin/pip install --no-cache-dir \
        --constraint /source/docker/constraints.txt "/source[postgres,metrics]" \
    && /opt/thinkwheel/bin/pip uninstall --yes pip setuptools

FROM ${BASE}
COPY --from=build /opt/thinkwheel /opt/thinkwheel
RUN useradd --uid 10001 thinkwheel && install -d -o thinkwheel /data
USER 10001
WORKDIR /data
ENV PATH=/opt/thinkwheel/bin:$PATH THINKWHEEL_HOST=0.0.0.0 THINKWHEEL_PORT=8765
EXPOSE 8765
# With no proxy, though the environment may name one.
HEALTHCHECK --interval=10s --timeout=3s CMD ["python3", "-c", \
    "import os, urllib.request as u; u.build_opener(u.ProxyHandler({})).open(f\"http://127.0.0.1:{os.environ['THINKWHEEL_PORT']}/healthz\")"]
ENTRYPOINT ["thinkwheel"]
CMD ["serve", "thinkwheel.examples.blob"]
