// Runs one command under sandbox-runtime. Its own command line would not do: that cannot say
// which hosts it refused, and reports a command that was terminated as a success.
import { spawn } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { constants } from "node:os";

const { library, settings, command, deniedFile } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const { SandboxManager } = await import(library);

const MOST_DENIED = 100;
const denied = new Set();

async function refuse({ host, port }) {
  const place = `${host}:${port}`;
  if (!denied.has(place) && denied.size < MOST_DENIED) {
    denied.add(place);
    appendFileSync(deniedFile, `${place}\n`);
  }
  return false;
}

try {
  await SandboxManager.initialize(settings, refuse);
  const child = spawn(await SandboxManager.wrapWithSandbox(command), { shell: true, stdio: "inherit" });
  child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
} catch (error) {
  console.error(`srt: ${error.message}`);
  process.exit(125);
}
