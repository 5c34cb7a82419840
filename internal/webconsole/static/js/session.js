// Who is signed in. The cookie is out of a script's reach, and the token is not kept.

import { get, remove, send } from "./api.js";

let session = null;

/** Throws a Problem with the status 401 if nobody is. */
export async function requireSession() {
  return (session ??= await get("/session"));
}

export function forgetSession() {
  session = null;
}

export function mayOperate() {
  return session?.role === "operator";
}

export async function signIn(token, name) {
  session = await send("POST", "/session", { token, name });
}

export async function signOut() {
  await remove("/session");
  forgetSession();
}
