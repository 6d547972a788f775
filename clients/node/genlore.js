// A promise for each of genlore's calls, made from the .proto files alone.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

export const { status } = grpc;

const PROTOS = fileURLToPath(new URL("../../protos", import.meta.url));
const OPTIONS = { "grpc.max_receive_message_length": -1, "grpc.enable_http_proxy": 0 };
const LOOPBACK = /^(unix:|(localhost|127(\.\d+){3}|\[::1\]):\d+$)/;
const ATTEMPTS = 8;

/** `ca` is the PEM text of the authorities to trust. TLS is used with it, and always beyond loopback. */
export function connect(address, { token, ca, protos = PROTOS } = {}) {
  const files = ["genlore_api/v1/solver.proto", "genlore_api/v1/knowledge_base.proto"];
  // 64-bit numbers come as text, since a seed may not fit in a double.
  const loading = { includeDirs: [protos], longs: String, enums: String, defaults: true };
  const api = grpc.loadPackageDefinition(protoLoader.loadSync(files, loading)).genlore.v1;
  const credentials =
    ca || !LOOPBACK.test(address)
      ? grpc.credentials.createSsl(ca && Buffer.from(ca))
      : grpc.credentials.createInsecure();
  const metadata = new grpc.Metadata();
  if (token) metadata.set("authorization", `Bearer ${token}`);

  const stubs = [api.Solver, api.KnowledgeBase].map((Service) => new Service(address, credentials, OPTIONS));
  const client = { close: () => stubs.forEach((stub) => stub.close()) };
  for (const stub of stubs) {
    for (const [name, method] of Object.entries(stub.constructor.service)) {
      client[method.originalName] = bind(stub[name].bind(stub), method, metadata);
    }
  }
  return client;
}

/** A streamed answer is an async iterable, and a streamed request any iterable. The rest are promises. */
function bind(send, method, metadata) {
  if (method.responseStream) return (request, options = {}) => send(request, metadata, options);
  if (method.requestStream) return (parts, options = {}) => upload(send, parts, metadata, options);
  const takesId = method.requestType.type.field.some((field) => field.name === "requestId");
  const isRepeatable = takesId || /^(get|list|export)/.test(method.originalName);
  return (request, options = {}) => {
    const sent = takesId ? { ...request, requestId: request.requestId || randomUUID() } : request;
    const attempt = () => new Promise((...ends) => send(sent, metadata, options, settle(...ends)));
    return retried(attempt, isRepeatable);
  };
}

async function upload(send, parts, metadata, options) {
  let call;
  const answer = new Promise((...ends) => (call = send(metadata, options, settle(...ends))));
  const sending = async () => {
    try {
      for await (const part of parts) await new Promise((written) => call.write(part, written));
      call.end();
    } catch (error) {
      call.cancel(); // or half a table would be stored as a whole one
      throw error;
    }
  };
  return Promise.race([answer, sending().then(() => answer)]);
}

/** An error gets `reason`, and `run` when constraints were not met. */
function settle(resolve, reject) {
  return (error, response) => {
    if (!error) return resolve(response);
    const [[reason], [run]] = ["genlore-reason", "genlore-run"].map((key) => error.metadata?.get(key) ?? []);
    return reject(Object.assign(error, { reason, run }));
  };
}

async function retried(attempt, isRepeatable) {
  for (let made = 1; ; made++) {
    try {
      return await attempt();
    } catch (error) {
      const isSafe = ["QUEUE_FULL", "QUOTA_EXCEEDED"].includes(error.reason) || (isRepeatable && error.code === status.UNAVAILABLE);
      if (!isSafe || made === ATTEMPTS) throw error;
      await sleep(50 * 2 ** made * Math.random());
    }
  }
}
