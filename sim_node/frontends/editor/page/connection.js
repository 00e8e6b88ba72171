// Requests to the editor's server.

export class NoAnswer extends Error {}

// The address holds the server's key. A tab that has outlived its server takes the new one from a newer tab.
localStorage.setItem("address", location.pathname);

export async function ask(route, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, answer;
  try {
    response = await fetch(`${localStorage.getItem("address") ?? location.pathname}api/${route}`, options);
    answer = await response.json();
  } catch {
    throw new NoAnswer("The editor's server does not answer.");
  }
  if (response.status === 403) throw new NoAnswer("The editor has a new address. Open it in another tab.");
  if (!response.ok) throw new Error(answer.problem);
  return answer;
}
