// Reading the page's data.

async function readBlock(block) {
  if (block.type === "application/json") return JSON.parse(block.textContent);
  const packed = atob(block.textContent);
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = packed.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

document.documentElement.dataset.theme = remembered("theme") ?? "";
const [report, ...blocks] = await Promise.all(Array.from(document.querySelectorAll("script.data"), readBlock));
