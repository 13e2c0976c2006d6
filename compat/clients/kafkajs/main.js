// Carries out the checks' requests with KafkaJS. The first error ends the program.
import { existsSync, readFileSync } from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import kafkajs from "kafkajs";

/**
 * @typedef {import("kafkajs").Kafka} Kafka
 * @typedef {{key: string, value: string}} Header
 * @typedef {{key: string | null, value: string | null, headers?: Header[]}} Message
 * @typedef {{records: Message[], offset: number, hold: string, commit: boolean}} Transaction
 * @typedef {{mechanism?: string, user: string, secret: string, authority?: string, certificate?: string, key?: string}} Login
 * @typedef {object} Request
 * @property {keyof typeof verbs} verb
 * @property {string} bootstrap
 * @property {Login} [login]
 * @property {string} topic
 * @property {string} group
 * @property {Message[][]} batches
 * @property {"gzip"} [codec] The others are not part of the library.
 * @property {boolean} [idempotent]
 * @property {string} [brake]
 * @property {string} transactionalId
 * @property {Transaction[]} transactions
 * @property {number} [time]
 * @property {string} until
 * @property {number} partitions
 * @property {number} replicas
 * @property {Record<string, string>} configs
 */

/** @param {object} event */
function emit(event) {
  process.stdout.write(JSON.stringify(event) + "\n");
}

/** @param {Kafka} kafka @param {Request} request */
async function produce(kafka, { topic, batches, codec, idempotent, brake }) {
  const producer = kafka.producer({ idempotent, ...(brake && { retry: { retries: 60, maxRetryTime: 1000 } }) });
  const compression = codec && kafkajs.CompressionTypes.GZIP;
  await producer.connect();
  for (const batch of batches) {
    if (brake && existsSync(brake)) await setTimeout(200);
    await producer.send({ topic, messages: batch.map(message), compression });
  }
  await producer.disconnect();
}

/** @param {Message} message */
function message({ key, value, headers = [] }) {
  return { key, value, headers: Object.fromEntries(headers.map((h) => [h.key, h.value])) };
}

/** @param {Kafka} kafka @param {Request} request */
async function transact(kafka, { topic, group, transactionalId, transactions }) {
  const producer = kafka.producer({ transactionalId, idempotent: true, maxInFlightRequests: 1 });
  await producer.connect();
  for (const { records, offset, hold, commit } of transactions) {
    const transaction = await producer.transaction();
    await transaction.send({ topic, messages: records.map(message) });
    if (offset) {
      const partitions = [{ partition: 0, offset: String(offset) }];
      await transaction.sendOffsets({ consumerGroupId: group, topics: [{ topic, partitions }] });
    }
    while (existsSync(hold)) await setTimeout(20);
    await (commit ? transaction.commit() : transaction.abort());
  }
  await producer.disconnect();
}

/** KafkaJS consumes only in a group, and by default only what is committed. @param {Kafka} kafka @param {Request} request */
async function consume(kafka, { topic, group, time, until }) {
  const starts = time ? await withAdmin(kafka, (admin) => admin.fetchTopicOffsetsByTimestamp(topic, time)) : [];
  const consumer = kafka.consumer({ groupId: group });
  await consumer.connect();
  await consumer.subscribe({ topic, fromBeginning: true });
  await new Promise((resolve, reject) => {
    consumer.on(consumer.events.CRASH, ({ payload }) => payload.restart || reject(payload.error));
    /** @type {import("kafkajs").EachMessageHandler} */
    const eachMessage = async ({ partition, message }) => {
      emit({ record: record(partition, message) });
      if (message.value?.toString() === until) resolve(undefined);
    };
    consumer.run({ eachMessage }).catch(reject);
    for (const start of starts) consumer.seek({ topic, ...start });
  });
  await consumer.disconnect();
}

/** @param {number} partition @param {import("kafkajs").KafkaMessage} message */
function record(partition, { offset, timestamp, key, value, headers }) {
  return {
    partition,
    offset: Number(offset),
    timestamp: Number(timestamp),
    key: key?.toString(),
    value: value?.toString(),
    headers: Object.entries(headers ?? {}).map(([key, value]) => ({ key, value: value?.toString() })),
  };
}

/**
 * @template T
 * @param {Kafka} kafka
 * @param {(admin: import("kafkajs").Admin) => Promise<T>} use
 */
async function withAdmin(kafka, use) {
  const admin = kafka.admin();
  await admin.connect();
  return use(admin).finally(() => admin.disconnect());
}

/** @param {Kafka} kafka @param {Request} request */
async function create(kafka, { topic, partitions, replicas, configs }) {
  const configEntries = Object.entries(configs).map(([name, value]) => ({ name, value }));
  const topics = [{ topic, numPartitions: partitions, replicationFactor: replicas, configEntries }];
  // KafkaJS's own wait throws if the broker that it asks has not heard of the topic yet.
  await withAdmin(kafka, (admin) => admin.createTopics({ topics, waitForLeaders: false }));
}

/** @param {Kafka} kafka */
async function list(kafka) {
  for (const topic of await withAdmin(kafka, (admin) => admin.listTopics())) emit({ topic });
}

/** @param {Kafka} kafka @param {Request} request */
async function remove(kafka, { topic }) {
  await withAdmin(kafka, (admin) => admin.deleteTopics({ topics: [topic] }));
}

/** @param {Login} login @returns {Partial<import("kafkajs").KafkaConfig>} */
function security({ mechanism, user, secret, authority, certificate, key }) {
  const [ca, cert, ownKey] = [authority, certificate, key].map((file) => (file ? readFileSync(file) : undefined));
  const oauthBearerProvider = async () => ({ value: secret });
  const sasl = { mechanism: mechanism?.toLowerCase(), username: user, password: secret, oauthBearerProvider };
  return {
    ssl: ca && { ca, cert, key: ownKey },
    sasl: mechanism ? /** @type {import("kafkajs").SASLOptions} */ (sasl) : undefined,
    reauthenticationThreshold: 500, // the default is longer than the checks' logins last
  };
}

const verbs = { produce, transact, consume, join: consume, create, list, delete: remove };

for await (const line of createInterface({ input: process.stdin })) {
  /** @type {Request} */
  const request = JSON.parse(line);
  const kafka = new kafkajs.Kafka({ brokers: [request.bootstrap], ...(request.login && security(request.login)) });
  await verbs[request.verb](kafka, request);
  emit({ done: true });
}
