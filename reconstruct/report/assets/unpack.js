// Undoes payload.py.

async function inflate(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function fromThreeDigitCode(code) {
  if (code < 2) return code ? 0 : NaN;
  return (100 + ((code - 2) % 900)) * 10 ** (Math.floor((code - 2) / 900) - 10);
}

function longArray({ packed_at: at, length, first, whole }, bytes) {
  const values = new Float64Array(length);
  for (let i = 0, code = first; i < length; i++) {
    const folded = bytes[at + i] | (bytes[at + length + i] << 8);
    code += (folded >> 1) ^ -(folded & 1);
    values[i] = whole ? code : fromThreeDigitCode(code);
  }
  return values;
}

async function unpack(script) {
  const [json, bytes] = await Promise.all(script.textContent.split(".").map(inflate));
  return JSON.parse(new TextDecoder().decode(json), (key, value) => {
    if (value?.packed_at !== undefined) return longArray(value, bytes);
    // JSON has no NaN, so gaps arrive as null.
    return ["x", "y", "base"].includes(key) && Array.isArray(value) ? value.map((v) => v ?? NaN) : value;
  });
}
