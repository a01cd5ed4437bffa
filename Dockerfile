FROM python:3.14-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/swarmfit \
    && /opt/swarmfit/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.14-slim
COPY --from=build /opt/swarmfit /opt/swarmfit
RUN useradd --uid 10001 --user-group --home-dir /data swarmfit \
    && install --directory --owner swarmfit --group swarmfit /data
# The install folder is read-only to this user, so compiled kernels are kept in the volume.
ENV PATH=/opt/swarmfit/bin:$PATH \
    NUMBA_CACHE_DIR=/data/kernels \
    SWARMFIT_DATA_DIR=/data \
    SWARMFIT_HOST=0.0.0.0 \
    SWARMFIT_PORT=8000
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=60s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['SWARMFIT_PORT']), 5); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["swarmfit"]
CMD ["serve"]
