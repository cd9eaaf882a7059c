// What is wrong with a page's layout: the numbers that wrap, and the text that is cut off or leaves its cell.
() => {
  const faults = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  for (let node; (node = walker.nextNode()); ) {
    const parent = node.parentElement;
    if (!node.data.trim() || parent.closest("script, select") || !parent.checkVisibility({ visibilityProperty: true })) continue;
    const whole = parent.matches(".value small") ? /.+/g : /[+-]?\d[\d.,/]*\d%?/g;
    for (const found of parent.closest("svg") ? [] : node.data.matchAll(whole)) {
      range.setStart(node, found.index);
      range.setEnd(node, found.index + found[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) faults.push(`wraps: ${found[0]}`);
    }
    range.selectNodeContents(node);
    const text = range.getBoundingClientRect();
    const holders = ["body", ".scroll", "td, th, li, .tiles > div, .quotable, figure"].map((each) => parent.closest(each));
    // Spaces at the end of a line of code hang over its edge.
    const slack = parent.closest(".quotable") ? 10 : 1;
    const leaves = (box) => text.left < box.left - slack || text.right > box.right + slack;
    if (text.width && holders.some((each) => each && leaves(each.getBoundingClientRect()))) faults.push(`clipped: ${node.data}`);
  }
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
  return faults;
}
