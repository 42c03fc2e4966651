// The form that asks for the server's token.

import { hasToken, setToken } from "./api.js";
import { $, setText } from "./dom.js";

export function askForToken() {
  const isNew = $("login").hidden;
  $("login").hidden = false;
  setText($("login-message"), hasToken() ? "That token is wrong." : "This server needs its token.");
  $("login-message").classList.toggle("error", hasToken());
  if (isNew) $("token").focus();
}

export function signedIn() {
  $("login").hidden = true;
  $("token").value = "";
}

export function onSignIn(retry) {
  $("login").onsubmit = (event) => {
    event.preventDefault();
    setToken($("token").value.trim());
    setText($("login-message"), "");
    retry();
  };
}
