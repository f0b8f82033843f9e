ARG BASE=python:3.13-slim-trixie

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
RUN python -m venv /opt/venv
COPY requirements.txt ./
# With --no-deps nothing unpinned gets in, and `pip check` below fails the build if a pin is missing.
# Half of all that is the Kubernetes client. We never import its asyncio twin, and hardly any of its
# generated classes, so the first is removed and the others get no bytecode. Of AWS's services, `prices` needs three.
RUN /opt/venv/bin/pip install --no-deps --no-compile --only-binary=:all: --requirement requirements.txt \
    && rm -r /opt/venv/lib/python*/site-packages/kubernetes/aio \
    && find /opt/venv/lib/python*/site-packages/botocore/data -mindepth 1 -maxdepth 1 -type d \
        ! -name ec2 ! -name pricing ! -name sts -exec rm -r {} + \
    && /opt/venv/bin/python -m compileall -q -x 'kubernetes/client/(api|models)/[^_]|pygments/lexers/[^_]' /opt/venv/lib
COPY pyproject.toml README.md LICENSE ./
COPY charts/priority-expander/Chart.yaml charts/priority-expander/
COPY expander ./expander
RUN /opt/venv/bin/pip install --no-deps . && /opt/venv/bin/pip check

FROM ${BASE}
LABEL org.opencontainers.image.title=priority-expander org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1 PYTHONDONTWRITEBYTECODE=1
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 7000 8081
ENTRYPOINT ["priority-expander"]
CMD ["serve"]
