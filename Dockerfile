FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY app app
COPY models models
COPY migrations migrations
RUN python -m venv /opt/casetwin \
 && /opt/casetwin/bin/pip install --no-cache-dir -c constraints.txt '.[dask]'

FROM python:3.13-slim
RUN useradd --create-home --uid 10001 casetwin && install -d -o casetwin -m 700 /data
COPY --from=build /opt/casetwin /opt/casetwin
ENV PATH=/opt/casetwin/bin:$PATH CASETWIN_DATA_DIR=/data NUMBA_CACHE_DIR=/home/casetwin/kernels
USER casetwin
WORKDIR /home/casetwin
# Compiled now, the kernels do not delay the first start on a processor of the same kind.
RUN python -c 'from casetwin_models.twin import warm_up; warm_up()'
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=120s \
  CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/health/ready', timeout=4)"]
CMD ["casetwin", "serve", "--host", "0.0.0.0", "--port", "8000"]
