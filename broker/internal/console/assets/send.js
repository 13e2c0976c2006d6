import { messageOf, post } from "./api.js";
import { h, patch } from "./dom.js";
import { button, field, form, select, toast } from "./parts.js";

/** @param {string} text */
function parseHeaders(text) {
  return text.split("\n").filter((line) => line.trim()).map((line) => {
    const colon = line.indexOf(":");
    if (colon < 1) throw new Error("Write each header on a line of its own, as name: value.");
    return [line.slice(0, colon).trim(), line.slice(colon + 1).trim()];
  });
}

/**
 * @param {string} topic
 * @param {() => void} sent
 */
export function sendDialog(topic, sent) {
  const key = h("input", { placeholder: "null", spellcheck: "false", autofocus: true });
  const partition = h("input", { type: "number", min: 0, placeholder: "By key" });
  const kind = select([["text", "Text"], ["hex", "Hex"], ["null", "Null"]]);
  const value = h("textarea", { rows: 7, spellcheck: "false" });
  const headers = h("textarea", { rows: 2, spellcheck: "false", placeholder: "name: value" });
  const problem = h("p", { class: "problem", role: "alert" });
  kind.onchange = () => (value.disabled = kind.value === "null");
  let busy = false;

  async function send() {
    if (busy) return;
    busy = true;
    try {
      /** @type {{partition: number, offset: string}} */
      const at = await post("console/send", {
        topic,
        partition: partition.value === "" ? null : partition.valueAsNumber,
        key: key.value || null,
        value: value.disabled ? null : value.value,
        hex: kind.value === "hex",
        headers: parseHeaders(headers.value),
      });
      patch(problem);
      dialog.close();
      toast(`Sent to partition ${at.partition}, at offset ${at.offset}.`);
      sent();
    } catch (error) {
      patch(problem, messageOf(error));
    }
    busy = false;
  }

  const dialog = h("dialog", { "aria-label": "Send a record" });
  dialog.append(
    form(
      send,
      { class: "sheet" },
      h("h2", {}, "Send a record to ", topic),
      h("div", { class: "fields" }, field("Key", key, "grows"), field("Partition", partition, "short"), field("Format", kind)),
      field("Value", value),
      field("Headers", headers),
      problem,
      h("div", { class: "tools" }, button("Cancel", () => dialog.close()), h("button", { class: "primary" }, "Send")),
    ),
  );
  return dialog;
}
