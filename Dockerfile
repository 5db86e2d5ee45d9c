FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY app ./app
# `tuning` adds PyTorch, for `fine_tune`. Its usual build for Linux brings several GB of CUDA.
# For the far smaller CPU build, give the index that PyTorch publishes it on.
ARG EXTRA
ARG PIP_EXTRA_INDEX_URL
RUN python -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir -c constraints.txt \
    ".[dask,encoders,postgres${EXTRA:+,$EXTRA}]"

FROM python:3.11-slim
# Any user may write to /data, so that the image runs under whatever id it is given.
RUN useradd --uid 10001 --create-home tagwright \
    && install -d -o tagwright -g tagwright /var/cache/tagwright \
    && install -d -o tagwright -g tagwright -m 1777 /data
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH \
    HF_HUB_DISABLE_XET=1 \
    NUMBA_CACHE_DIR=/var/cache/tagwright \
    TAGWRIGHT_HOST=0.0.0.0 \
    TAGWRIGHT_PORT=8000 \
    TAGWRIGHT_STORE=/data
USER 10001
# Where Python puts temporary files when /tmp is read-only.
WORKDIR /data
# On another kind of processor the kernels compile again: here, or in a copy if this is read-only.
RUN python -m tagwright.training.precompile
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=180s \
    CMD ["python", "-P", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['TAGWRIGHT_PORT'])); c.request('GET', '/health/ready'); sys.exit(c.getresponse().status != 200)"]
CMD ["tagwright", "serve"]
