import assert from "node:assert/strict";
import { test } from "node:test";
import { browse, look, row, serve } from "./harness.js";

test("a login is demanded, and shows what that user may see", async (t) => {
  const settings = ["authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:admin"];
  const ottla = await serve("--user", "admin:right", "--user", "guest:also right", "--topic", "secrets", ...settings.flatMap((setting) => ["--override", setting]));
  t.after(ottla.stop);
  const { page, close, check } = await browse(ottla.url);
  t.after(close);

  /**
   * @param {string} user
   * @param {string} password
   */
  async function logIn(user, password) {
    await page.getByLabel("User").fill(user);
    await page.getByLabel("Password").fill(password);
    await page.keyboard.press("Enter");
  }

  await page.goto("/#/topics");
  await page.locator("input:focus").waitFor();
  await logIn("admin", "wrong");
  await page.getByRole("alert").getByText("The user name or the password is wrong.").waitFor();
  await look(page, "login");
  await logIn("admin", "right");
  await row(page, "Topics", "secrets");
  assert.equal(await page.evaluate(() => document.cookie), "");
  assert.equal(await page.getByRole("link", { name: "Controls" }).count(), 0);

  await page.getByRole("button", { name: "Log out" }).click();
  await logIn("guest", "also right");
  await page.getByText("No topics yet").waitFor();
  await page.goto("/#/topics/secrets");
  await page.getByText("User:guest needs an ACL that allows DESCRIBE on this topic.").waitFor();
  await look(page, "not-allowed");
  check();
});
