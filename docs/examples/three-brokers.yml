# Three brokers, of which any one may stop. Programs on the host use localhost:9092,localhost:9093,localhost:9094,
# and other services kafka-1:19092,kafka-2:19092,kafka-3:19092. Build the image first: docker build -t ottla .
x-cluster: &cluster
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka-1:19092,2@kafka-2:19092,3@kafka-3:19092
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,DOCKER:PLAINTEXT
  KAFKA_INTER_BROKER_LISTENER_NAME: DOCKER
  KAFKA_DEFAULT_REPLICATION_FACTOR: 3

services:
  kafka-1:
    image: ottla
    pull_policy: never
    ports:
      - 127.0.0.1:9092:9092
    environment:
      <<: *cluster
      KAFKA_NODE_ID: 1
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,DOCKER://kafka-1:19092
    volumes:
      - data-1:/var/lib/ottla

  kafka-2:
    image: ottla
    pull_policy: never
    ports:
      - 127.0.0.1:9093:9093
    environment:
      <<: *cluster
      KAFKA_NODE_ID: 2
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9093,DOCKER://kafka-2:19092
    volumes:
      - data-2:/var/lib/ottla

  kafka-3:
    image: ottla
    pull_policy: never
    ports:
      - 127.0.0.1:9094:9094
    environment:
      <<: *cluster
      KAFKA_NODE_ID: 3
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9094,DOCKER://kafka-3:19092
    volumes:
      - data-3:/var/lib/ottla

volumes:
  data-1:
  data-2:
  data-3:
