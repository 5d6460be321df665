// The file's bytes must not depend on where the dataset lies, so the page reads the dataset's name from its address.
const [file, folder] = location.pathname.split("/").map(decodeURIComponent).reverse();
const name = file === "report.html" ? folder : file.replace(/\.html?$/, "");
if (name) {
  document.title = `${name}: ${document.title}`;
  document.getElementById("name").textContent = name;
}

const contents = document.querySelector("nav");
document.querySelectorAll("h2:not(:first-of-type)").forEach((heading, number) => {
  heading.id = `section-${number}`;
  contents.append(Object.assign(document.createElement("a"), { href: `#${heading.id}`, text: heading.textContent }));
});

const players = document.querySelectorAll("audio");
for (const player of players) {
  player.addEventListener("play", () => players.forEach((other) => other === player || other.pause()));
}

for (const button of document.querySelectorAll(".command button")) {
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(button.previousElementSibling);
    // Unlike navigator.clipboard, this also works on a page that a cluster serves over plain HTTP.
    if (document.execCommand("copy")) button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}
