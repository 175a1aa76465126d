# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build

services:
  worker:
    build:
      context: .
      args:
        FAISS: faiss-gpu==1.15.1
        TORCH_INDEX: ${GPU_TORCH_INDEX:-}
    environment:
      INTENTSCOUT_REQUIRE_GPU: "true"
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
