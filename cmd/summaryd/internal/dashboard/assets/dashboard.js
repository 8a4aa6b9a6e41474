// Every page works without this script. It only fetches a page again, or leads to another URL.
import "./form.js";
import "./live.js";
import "./zoom.js";

document.documentElement.classList.add("has-script");
