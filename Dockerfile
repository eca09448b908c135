# Any image with Python 3.11 or later, its venv module and useradd.
ARG BASE=python:3.12-slim

FROM $BASE AS build
# cpu, or a CUDA build such as cu130.
ARG TORCH_BACKEND=cpu
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv && /opt/uv/bin/uv venv /opt/unnoise
ENV PATH=/opt/uv/bin:$PATH VIRTUAL_ENV=/opt/unnoise UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
WORKDIR /src
# The dependencies come first, so that a change to the code does not fetch torch again.
COPY pyproject.toml constraints.txt ./
RUN uv pip install ${TORCH_BACKEND:+--torch-backend $TORCH_BACKEND} --constraint constraints.txt \
    --requirement pyproject.toml --extra transformers
COPY . .
RUN uv pip install --no-deps .

FROM $BASE
COPY --from=build /opt/unnoise /opt/unnoise
RUN useradd --create-home --uid 10001 unnoise
USER unnoise
WORKDIR /home/unnoise
ENV PATH=/opt/unnoise/bin:$PATH
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/health')"]
CMD ["unnoise", "api", "--host", "0.0.0.0"]
