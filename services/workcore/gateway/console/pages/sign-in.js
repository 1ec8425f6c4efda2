// Signing in: by the link from `workcore ui`, or with a token.

import { signInWithCode, signInWithToken } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { here, linkToWork } from "../lib/route.js";
import { form } from "../parts/forms.js";
import { field, sentence } from "../parts/pieces.js";

/** Gives the reason, if the link is refused. */
export async function followSignInLink() {
  const { page, code, key } = here();
  if (page !== "sign-in") return null;
  history.replaceState(null, "", key ? linkToWork(key) : "#/");
  return signInWithCode(code ?? "").catch((problem) => problem.message);
}

export function signInPage(refusal) {
  return h(
    "div.sign-in.panel",
    h("img", { src: "console/icon.svg", alt: "" }),
    h("h1", "Sign in to Workcore"),
    h("p.soft", sentence("Run `workcore ui` in a terminal, or paste your token.")),
    form(
      "stack",
      send,
      field("Token", h("input", { name: "token", type: "password", required: true, autocomplete: "off" })),
      h("output", sentence(refusal)),
      h("button.primary", "Sign in"),
    ),
  );
}

async function send({ token }) {
  await signInWithToken(token.trim()).catch((problem) => {
    throw problem.status === 401 ? new Error("This token is unknown or revoked; copy it again.") : problem;
  });
  location.reload();
}
