// @ts-check
import init, { Sampler } from "./pkg/burn_rng_browser.js";

/** @typedef {{ bits: Uint32Array, noise: Float32Array, path: Float32Array }} Values */

const SIDE = 128;
const STEPS = 1024;
// From the contract: 8 ε of the largest normal, and 1e-5 of a step's deviation in each step.
const NOISE_BOUND = 8 * 2 ** -23 * 6.55;
const PATH_BOUND = STEPS * 1e-5 * STEPS ** -0.7;

const form = document.forms[0];
const [button] = form.getElementsByTagName("button");
const [verdict] = document.querySelectorAll("#verdict");

/** @param {unknown} error */
const reason = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Draws on one device, and paints the result in its section.
 * @param {Sampler} sampler
 * @param {string} section
 * @param {string} seed
 * @returns {Promise<Values>}
 */
async function show(sampler, section, seed) {
  const sample = await sampler.draw(seed, SIDE, STEPS);
  const { bits, noise, path } = sample;
  sample.free();
  const [square, plot] = [...document.querySelectorAll(`#${section} canvas`)].map(
    (canvas) => /** @type {CanvasRenderingContext2D} */ (/** @type {HTMLCanvasElement} */ (canvas).getContext("2d")),
  );

  square.canvas.width = square.canvas.height = SIDE;
  const image = square.createImageData(SIDE, SIDE);
  noise.forEach((value, at) => image.data.set([...Array(3).fill(128 + 48 * value), 255], 4 * at));
  square.putImageData(image, 0, 0);

  const { width, height } = plot.canvas;
  const [low, high] = [Math.min(0, ...path), Math.max(0, ...path)];
  plot.reset();
  [0, ...path].forEach((value, step) => {
    plot.lineTo((width * step) / STEPS, height * (0.95 - (0.9 * (value - low)) / (high - low)));
  });
  Object.assign(plot, { lineWidth: 4, strokeStyle: "#e8590c" }).stroke();
  return { bits, noise, path };
}

/**
 * @param {Values} host
 * @param {Values} gpu
 */
function compare(host, gpu) {
  /** @param {keyof Values} name */
  const difference = (name) => Math.max(...Array.from(host[name], (value, at) => Math.abs(value - gpu[name][at])));
  const [bits, noise, path] = [difference("bits"), difference("noise"), difference("path")];
  const agree = bits === 0 && noise <= NOISE_BOUND && path <= PATH_BOUND;
  return (
    `The two ${agree ? "agree" : "disagree"}. Their raw bits ${bits === 0 ? "are identical" : "differ"}. ` +
    `The noise differs by at most ${noise.toExponential(1)} (${NOISE_BOUND.toExponential(1)} is allowed for ` +
    `rounding), and the path by ${path.toExponential(1)} (${PATH_BOUND.toExponential(1)} is allowed).`
  );
}

await init().catch((error) => {
  verdict.textContent = `The WebAssembly did not load: ${reason(error)}`;
  throw error;
});
const flex = Sampler.flex();
const gpu = await Sampler.webgpu().catch(reason);

async function draw() {
  const seed = String(new FormData(form).get("seed"));
  button.disabled = true;
  verdict.textContent = "Drawing…";
  try {
    const host = await show(flex, "flex", seed);
    verdict.textContent =
      typeof gpu === "string"
        ? `Only the processor drew, since this browser offers no WebGPU device: ${gpu}`
        : compare(host, await show(gpu, "webgpu", seed));
  } catch (error) {
    verdict.textContent = reason(error);
  }
  button.disabled = false;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  void draw();
});
await draw();
