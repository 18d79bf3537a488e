// Undoes payload.py.

async function inflate(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const inflateText = async (base64) => new TextDecoder().decode(await inflate(base64));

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

// JSON has no NaN, so gaps arrive as null.
const withGaps = (values) => values.map((value) => value ?? NaN);

async function unpackShared(script) {
  return JSON.parse(await inflateText(script.textContent.split(".")[0]));
}

async function unpackBasin(script) {
  const [json, arrays] = script.textContent.split(".");
  const bytes = await inflate(arrays);
  return JSON.parse(await inflateText(json), (key, value) => {
    if (value?.packed_at !== undefined) return longArray(value, bytes);
    return ["x", "y", "base"].includes(key) && Array.isArray(value) ? withGaps(value) : value;
  });
}
