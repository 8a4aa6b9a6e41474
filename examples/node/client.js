// This example streams a CSV file of requests to one server, queries it, and merges its summary into
// another server. However often it is run or interrupted, each row counts once.
//
//   node examples/node/client.js SOURCE TARGET examples/requests.csv

import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";
import { parse } from "csv-parse/sync";

const name = "latency";
const batchRows = 100;
const attempts = 30;

// The whole client comes from proto/. A Number holds counts and offsets exactly up to 2^53.
const definition = protoLoader.loadSync("summary/v1/summary_service.proto", {
  includeDirs: [fileURLToPath(new URL("../../proto", import.meta.url))],
  longs: Number,
  defaults: true,
});
const { SummaryService } = grpc.loadPackageDefinition(definition).summary.v1;

const metadata = new grpc.Metadata();
if (process.env.SUMMARYD_TOKEN) {
  metadata.set("authorization", `Bearer ${process.env.SUMMARYD_TOKEN}`);
}

function call(client, method, request) {
  return promisify(client[method]).call(client, request, metadata);
}

// Starts the job again while a server is away. Every step of it is safe to repeat.
async function retry(job) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await job();
    } catch (error) {
      if (error.code !== grpc.status.UNAVAILABLE || attempt === attempts) throw error;
      console.error(`retrying: ${error.message}`);
      await sleep(1000);
    }
  }
}

// Streams the rows that the server does not yet have from this producer.
async function send(client, producer, rows) {
  await call(client, "createSummary", { name, spec: { exact: {}, labels: ["region"] } });
  const place = await call(client, "getProducer", { name, producer });

  function* updates() {
    for (let offset = place.offset; offset < rows.length; offset += batchRows) {
      const part = rows.slice(offset, offset + batchRows);
      const batch = {
        values: part.map((row) => row.ms),
        labels: [{ name: "region", values: part.map((row) => row.region) }],
      };
      yield { update: { name, producer, offset, batch } };
    }
  }
  // Sending does not wait for acknowledgements. If it fails, reading them throws.
  const stream = client.updateStream(metadata);
  Readable.from(updates()).pipe(stream);
  let accepted = 0;
  for await (const ack of stream) accepted += ack.update.accepted;
  console.log(`started at offset ${place.offset}, added ${accepted} rows`);
}

// Prints the median of each region.
async function query(client) {
  const answer = await call(client, "query", { name, selection: { by: ["region"] }, quantiles: [0.5] });
  for (const { labels, count, quantiles } of answer.results) {
    console.log(`${JSON.stringify(labels.region)}: ${count} rows, median ${quantiles[0].value.toFixed(2)} ms`);
  }
}

// Passes the source's snapshot to the target, a chunk at a time.
async function merge(source, target) {
  const snapshot = source.serialize({ name }, metadata);
  let stream;
  try {
    const merged = await new Promise((resolve, reject) => {
      stream = target.merge(metadata, (error, reply) => (error ? reject(error) : resolve(reply)));
      stream.write({ header: { name } });
      // A piece of a snapshot, { chunk }, is also a piece of a merge.
      snapshot.on("error", reject).pipe(stream);
    });
    console.log(`merged: the target has ${merged.count} rows`);
  } finally {
    snapshot.cancel();
    stream?.cancel();
  }
}

function readRequests(path) {
  const [header = [], ...rows] = parse(readFileSync(path), { skip_empty_lines: true });
  const [region, ms] = [header.indexOf("region"), header.indexOf("ms")];
  if (region < 0 || ms < 0) throw new Error(`${path}: the header must name the columns region and ms`);
  return rows.map((row, i) => {
    if (row[ms].trim() === "" || !Number.isFinite(Number(row[ms]))) {
      throw new Error(`${path}: row ${i + 1}: ${JSON.stringify(row[ms])} is not a number`);
    }
    return { region: row[region], ms: Number(row[ms]) };
  });
}

try {
  if (process.argv.length !== 5) throw new Error("usage: node examples/node/client.js SOURCE TARGET FILE");
  const [sourceAddr, targetAddr, path] = process.argv.slice(2);
  const rows = readRequests(path);
  const source = new SummaryService(sourceAddr, grpc.credentials.createInsecure());
  const target = new SummaryService(targetAddr, grpc.credentials.createInsecure());
  await retry(async () => {
    await send(source, basename(path), rows);
    await query(source);
    await merge(source, target);
  });
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
