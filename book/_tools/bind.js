// Replace the open page by the articles of all `sources`, ready to print. pdf.py runs this.
async (sources) => {
  const pageNumbers = new Map(sources.map(({ url }, number) => [new URL(url).pathname, number]));

  // Pages reuse ids, so each id takes its page's number, and links follow.
  const relink = (article, url, number) => {
    for (const element of article.querySelectorAll("[id]")) element.id = `p${number}-${element.id}`;
    article.id = `p${number}-`;
    for (const image of article.querySelectorAll("img")) {
      image.src = new URL(image.getAttribute("src"), url);
    }
    for (const link of article.querySelectorAll("a[href]")) {
      const { protocol, pathname, hash } = new URL(link.getAttribute("href"), url);
      if (protocol !== "file:") continue;
      if (pageNumbers.has(pathname)) link.href = `#p${pageNumbers.get(pathname)}-${hash.slice(1)}`;
      else link.removeAttribute("href");
    }
  };

  const freeze = (stepper) => {
    const frames = [...stepper.querySelectorAll("img")], last = frames.at(-1);
    last.hidden = false;
    stepper.querySelector(".bnp-frames").replaceChildren(last);
    stepper.querySelector(".bnp-controls").remove();
    stepper.querySelector(".bnp-caption").textContent =
      `The last of ${frames.length} steps. ${last.alt}`;
  };

  const articles = sources.map(({ url, html }, number) => {
    const article = new DOMParser().parseFromString(html, "text/html").querySelector("article");
    const all = (selector) => article.querySelectorAll(selector);
    all("script, .headerlink, .tag_hide-input details").forEach((element) => element.remove());
    all("details").forEach((fold) => fold.replaceWith(...fold.querySelectorAll(":scope > div")));
    all(".dropdown").forEach((solution) => solution.classList.remove("dropdown"));
    all(".bnp-stepper").forEach(freeze);
    relink(article, url, number);
    return article;
  });

  await MathJax.startup.promise;
  document.title = articles[0].querySelector("h1").textContent;
  document.body.replaceChildren(...articles);
  await MathJax.typesetPromise();
  await Promise.all([...document.images].map((image) => image.decode()));
  await document.fonts.ready;
}
