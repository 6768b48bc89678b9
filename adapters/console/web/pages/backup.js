import { path, post, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, visible } from "../lib/format.js";
import { save } from "../lib/save.js";
import { viewer } from "../lib/viewer.js";
import { ask } from "../ui/dialog.js";
import { choiceField, fileField } from "../ui/fields.js";
import { button, heading, notice, panel } from "../ui/layout.js";

/**
 * Saves an answer as a file, once all of it has come: a link could not carry the session's key.
 * @param {import("../ui/dialog.js").Work} work
 * @param {string} source
 * @param {string} fallback the file's name, unless the broker gives one
 */
async function download({ signal, report }, source, fallback) {
  const { body, headers } = await request("GET", source, { signal });
  let size = 0;
  const counter = new TransformStream({
    transform(chunk, next) {
      report([h("progress", { "aria-label": "Progress" }), `${bytes((size += chunk.length))} so far`]);
      next.enqueue(chunk);
    },
  });
  const content = await new Response(body?.pipeThrough(counter)).blob().catch(() => {
    throw new Error(`The download broke off after ${bytes(size)}, and nothing was saved.`);
  });
  const name = /filename="?([^";]+)/.exec(headers.get("Content-Disposition") ?? "")?.[1] ?? fallback;
  save(name, content);
  return `Downloaded ${name}, ${bytes(size)}.`;
}

/** @param {string} label */
function scopeField(label) {
  const vhosts = viewer.vhosts.map((vhost) => [`definitions/${path`${vhost}`}`, `The vhost ${visible(vhost)}`]);
  return choiceField(label, Object.fromEntries([["definitions", "The whole broker"], ...vhosts]));
}

function exportDefinitions() {
  const scope = scopeField("Of");
  ask({
    title: "Export definitions",
    text: "Those of the whole broker hold the hashes of passwords, so keep the file private.",
    fields: scope.view,
    action: "Export",
    run: (work) => download(work, scope.value, "definitions.json"),
  });
}

function backUp() {
  ask({
    title: "Download a backup?",
    text: "It holds messages and the hashes of passwords, so keep the file private. For gigabytes, use the command warren backup.",
    action: "Download",
    run: (work) => download(work, "backup", "warren.backup"),
  });
}

export function backupPage() {
  /** @type {{line: number, subject: string, reason: string}[]} of the last import */
  let notHonoured = [];

  function importDefinitions() {
    const [file, scope] = [fileField("File", ".json,application/json"), scopeField("Into")];
    ask({
      title: "Import definitions",
      text: "Users, permissions and policies of the same names are replaced. A bad file changes nothing.",
      fields: () => [file.view(), scope.view()],
      action: "Import",
      async run() {
        notHonoured = (await post(scope.value, { body: file.value }))?.not_honoured ?? [];
        return "Imported the definitions.";
      },
    });
  }

  return () => [
    heading("Backup"),
    notHonoured.length > 0 &&
      notice("warn", h("strong", "These were not honoured:"),
        h("ul", notHonoured.map(({ line, subject, reason }) => h("li", visible(`Line ${line}, ${subject}: ${reason}`))))),
    h("div.columns",
      panel("Definitions",
        h("div.padded",
          h("p", "Users, vhosts, permissions, policies, queues, exchanges and bindings as JSON, without messages. RabbitMQ’s exports can be imported too."),
          h("div.actions", button("Export…", exportDefinitions), button("Import…", importDefinitions)))),
      panel("Everything",
        h("div.padded",
          h("p", "All that the broker has stored, messages too, taken while it runs. ", h("code", "warren restore"), " makes a data directory of it."),
          h("div.actions", button("Download a backup…", backUp))))),
  ];
}
