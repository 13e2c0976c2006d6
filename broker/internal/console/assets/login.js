import { messageOf, post } from "./api.js";
import { h, patch } from "./dom.js";
import { field, form } from "./parts.js";

/**
 * @param {import("./api.js").Refusal} refusal
 * @param {() => void} loggedIn
 */
export function loginPage({ ways, message }, loggedIn) {
  const required = ways.length === 1;
  const user = h("input", { autocomplete: "username", autocapitalize: "none", required });
  const password = h("input", { type: "password", autocomplete: "current-password", required });
  const token = h("input", { type: "password", autocomplete: "off", required });
  const problem = h("p", { class: "problem", role: "alert" });
  async function logIn() {
    try {
      await post("console/login", { user: user.value, password: password.value, token: token.value.trim() });
      loggedIn();
    } catch (error) {
      patch(problem, messageOf(error));
      password.select();
    }
  }
  return form(
    logIn,
    { class: "card sheet login" },
    h("h1", { tabindex: -1 }, "Log in"),
    h("p", { class: "muted" }, ways.length > 0 ? "Log in as a Kafka client would. You will see what that user’s ACLs allow." : message),
    ways.includes("password") && [field("User", user), field("Password", password)],
    ways.includes("token") && field(required ? "Token" : "Or a token", token),
    problem,
    ways.length > 0 && h("button", { class: "primary" }, "Log in"),
  );
}
