// Requests to the editor's server.

export class NoAnswer extends Error {}

export async function ask(route, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, answer;
  try {
    response = await fetch(`api/${route}`, options);
    answer = await response.json();
  } catch {
    throw new NoAnswer("The editor's server does not answer.");
  }
  if (!response.ok) throw new Error(answer.problem);
  return answer;
}
