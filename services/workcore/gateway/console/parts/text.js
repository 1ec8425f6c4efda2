// <streamed-text src="…" live>: a log or an artifact, shown as it arrives.

import { chunks, download, request } from "../lib/api.js";
import { h, legible } from "../lib/dom.js";
import { pause } from "../lib/live.js";
import { notify } from "./forms.js";

const SHOWN_CHARACTERS = 300_000;
const RETRY_MS = 1_000;
const COLOURS = /\x1b\[[0-9;?]*[A-Za-z]/g;

/** If it was `live` when it appeared, it keeps to the end of the text, unless the reader has scrolled away. */
export const streamed = (label, src, live = false) =>
  h("streamed-text.text", { key: src, src, live, tabindex: 0, role: "region", "aria-label": label });

export function downloadButton(src, name) {
  const onclick = () => download(src, name).catch((problem) => notify(problem.message, "bad"));
  return h("button.quiet", { onclick }, "Download");
}

class StreamedText extends HTMLElement {
  #stop;
  #received = 0;
  #shown = 0;
  #undrawn = "";
  #isFollowed = false;
  #isWhole = false;

  connectedCallback() {
    this.#isFollowed = this.hasAttribute("live");
    document.addEventListener("visibilitychange", this);
    this.handleEvent();
  }

  disconnectedCallback() {
    document.removeEventListener("visibilitychange", this);
    this.#stop?.abort();
  }

  /** A hidden tab gives its connection back. */
  handleEvent() {
    this.#stop?.abort();
    this.#stop = new AbortController();
    if (!document.hidden) this.#read(this.#stop.signal);
  }

  async #read(signal) {
    while (!this.#isWhole && !signal.aborted) {
      try {
        let offset = 0;
        for await (const chunk of chunks(await request(this.getAttribute("src"), { signal }))) {
          this.#add(chunk.slice(Math.max(this.#received - offset, 0)));
          offset += chunk.length;
        }
        this.#isWhole = true;
        this.dataset.note = this.#received ? "" : "Nothing was written.";
      } catch (problem) {
        if (signal.aborted) return;
        this.dataset.note = problem.message;
        if (problem.passing === false && !this.hasAttribute("live")) return;
        await pause(RETRY_MS);
      }
    }
  }

  /** Drawn once a frame, so that a long text costs its reading and not its layout. */
  #add(text) {
    if (text && !this.#undrawn) requestAnimationFrame(() => this.#draw());
    this.#received += text.length;
    this.#undrawn = (this.#undrawn + text).slice(-SHOWN_CHARACTERS);
    this.dataset.note = "";
  }

  #draw() {
    const isAtEnd = this.scrollHeight - this.scrollTop - this.clientHeight < 30;
    const node = new Text(legible(this.#undrawn.replace(COLOURS, "")));
    this.append(node);
    this.#undrawn = "";
    this.#shown += node.length;
    while (this.#shown > SHOWN_CHARACTERS && this.firstChild !== node) {
      this.#shown -= this.firstChild.length;
      this.firstChild.remove();
    }
    this.classList.toggle("cut", this.#received > SHOWN_CHARACTERS);
    if (isAtEnd && this.#isFollowed) this.scrollTop = this.scrollHeight;
  }
}

customElements.define("streamed-text", StreamedText);
