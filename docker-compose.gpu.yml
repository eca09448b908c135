# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build
services:
  worker:
    build:
      context: .
      args:
        TORCH_BACKEND: cu130
    environment:
      UNNOISE_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
