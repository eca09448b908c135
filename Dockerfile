FROM python:3.12-slim AS build
# cpu, or a CUDA build such as cu130.
ARG TORCH_BACKEND=cpu
RUN pip install --no-cache-dir uv && uv venv /opt/unnoise
ENV VIRTUAL_ENV=/opt/unnoise UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
WORKDIR /src
# The dependencies come first, so that a change to the code does not fetch torch again.
COPY pyproject.toml constraints.txt ./
RUN uv pip install --torch-backend "$TORCH_BACKEND" --constraint constraints.txt --requirement pyproject.toml
COPY . .
RUN uv pip install --no-deps .

FROM python:3.12-slim
COPY --from=build /opt/unnoise /opt/unnoise
RUN useradd --create-home --uid 10001 unnoise
USER unnoise
WORKDIR /home/unnoise
ENV PATH=/opt/unnoise/bin:$PATH
EXPOSE 8000
CMD ["unnoise", "api", "--host", "0.0.0.0"]
