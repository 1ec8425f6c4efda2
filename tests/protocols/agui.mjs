// One run of AG-UI's own client, which also verifies the order of events. Takes and prints JSON.
import { createRequire } from "node:module";

const { tools, url, token, threadId, messages, ...parameters } = JSON.parse(process.argv[2]);
const { HttpAgent } = createRequire(`${tools}/`)("@ag-ui/client");
const headers = { Authorization: `Bearer ${token}` };
const agent = new HttpAgent({ url, headers, threadId, initialMessages: messages });
const events = [];
await agent.runAgent(parameters, { onEvent: ({ event }) => void events.push(event) });
console.log(JSON.stringify({ messages: agent.messages, state: agent.state, last: events.at(-1) }));
