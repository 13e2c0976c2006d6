# One broker. Programs on the host use localhost:9092, and other services kafka:19092.
# Build the image first: docker build -t ottla .
services:
  kafka:
    image: ottla
    pull_policy: never
    ports:
      - 127.0.0.1:9092:9092
    environment:
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,DOCKER://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,DOCKER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: DOCKER
      KAFKA_CREATE_TOPICS: orders:6:1
    volumes:
      - data:/var/lib/ottla

volumes:
  data:
