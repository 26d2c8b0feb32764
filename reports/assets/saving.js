// Buttons that save each figure.

const PNG_PIXELS_PER_POINT = 3;

function save(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

async function asPng(svg, { width, height }) {
  const image = new Image();
  image.src = URL.createObjectURL(svg);
  await image.decode();
  const canvas = document.createElement("canvas");
  canvas.width = PNG_PIXELS_PER_POINT * width;
  canvas.height = PNG_PIXELS_PER_POINT * height;
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: "#fff" });
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

for (const figure of document.querySelectorAll("figure")) {
  const drawing = figure.querySelector("svg");
  for (const format of ["svg", "png"]) {
    const button = document.createElement("button");
    Object.assign(button, { type: "button", className: "save", textContent: format.toUpperCase() });
    button.addEventListener("click", async () => {
      const svg = new Blob([new XMLSerializer().serializeToString(drawing)], { type: "image/svg+xml" });
      const blob = format === "svg" ? svg : await asPng(svg, drawing.viewBox.baseVal);
      save(blob, `${figure.dataset.name}.${format}`);
    });
    figure.querySelector("h2, h3").append(button);
  }
}
