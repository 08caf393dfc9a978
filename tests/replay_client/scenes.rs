//! Each scene is a page's body, whose script calls `done` with whether it saw what it would have seen live, or `same`
//! with pairs of what it saw and what is right. The page was captured in Athens on 2019-06-01, at 15:00 local time.

pub const ADDRESSES: &[&str] = &[
    "<script>done(location.host == 'campus.test' && document.location.pathname.startsWith('/scene/') && document.URL == window.location.href)</script>",
    "<script>const {location: l} = window; done(l.origin == origin && origin == 'http://campus.test' && document.domain == 'campus.test')</script>",
    "<script>done(top === self && window.top === window && parent === window && !frameElement && top.location.host == location.host)</script>",
    "<script>const word = location.host; class A {} var v = 1</script><script>done(word == 'campus.test' && !!A && window.v == 1)</script>",
    "<script>'use strict'; done((function (location, top) { location = 'x'; return !this && location + top == 'x2' })(1, 2))</script>",
    "<script>const o = {location: 'Room 1', top: 3}; o.top++; done(o.location == 'Room 1' && o.top == 4 && o.a?.b.top === undefined)</script>",
    "<script>done(eval('location.host') == 'campus.test' && new Function('return location.host')() == 'campus.test')</script>",
    "<img src=/none onerror=\"done(location.host == 'campus.test')\">",
    "<a href=/x?y>x</a><script>const a = document.querySelector('a[href=\"/x?y\"]'); done(a.getAttribute('href') == '/x?y' && a.href == 'http://campus.test/x?y' && a.pathname == '/x' && a.outerHTML == '<a href=\"/x?y\">x</a>')</script>",
    "<style>a[href^='/x'] {color: green}</style><a href=/x>x</a><script>done(getComputedStyle(document.links[0]).color == 'rgb(0, 128, 0)')</script>",
    "<script>document.cookie = 'a=1; path=/; domain=campus.test'; document.cookie = 'b=2; path=/other'; document.cookie = 'c=3; max-age=0'; done(document.cookie == 'sent=1; a=1')</script>",
    "<script>localStorage.k = 1; onmessage = e => done(e.data === null && e.source === frames[0] && e.origin == 'http://cdn.test' && Object.keys(localStorage) == 'k')</script><iframe src=http://cdn.test/frame></iframe>",
    "<script>fetch(new Request(cdn + '/data.json')).then(async r => done((await r.json()).link == '/a' && r.url == cdn + '/data.json'))</script>",
    "<script>const x = new XMLHttpRequest(); x.open('GET', '/part.html?_=' + Date.now()); x.onload = () => done(x.responseText == '<a href=/a>'); x.send()</script>",
    "<script>history.pushState(0, '', '/app/deep'); fetch('../part.html').then(r => done(r.ok && location.pathname == '/app/deep'))</script>",
    "<script type=module>import url from 'http://cdn.test/m.js'; done(url == cdn + '/m.js' && (await import(cdn + '/m.js')).default == url)</script>",
    "<script type=importmap>{\"imports\": {\"lib/\": \"http://cdn.test/\"}}</script><script type=module>import url from 'lib/m.js'; done(!!url)</script>",
    "<script>new Worker('/w.js').onmessage = e => done(e.data == 'campus.test/a')</script>",
    "<script>new Worker('/w.js', {type: 'module'}).onmessage = e => done(e.data == 'campus.test/a')</script>",
    "<script>const b = URL.createObjectURL(new Blob([`fetch('${cdn}/data.json').then(r => postMessage(r.ok))`])); new Worker(b).onmessage = e => done(e.data); URL.revokeObjectURL(b)</script>",
    "<script>const i = new Image(); i.onload = () => done(i.src == cdn + '/i.svg' && i.currentSrc == i.src); i.src = cdn + '/i.svg'</script>",
    "<script>const i = new Image(); i.onload = () => done(true); i.setAttribute('srcset', `${cdn}/i.svg 1x, ${cdn}/i.svg 2x`)</script>",
    "<p></p><script>document.querySelector('p').innerHTML = `<table><tr><td><img onload=done(true) src=\"${cdn}/i.svg\">`</script>",
    "<script>document.write('<scr' + 'ipt src=\"' + cdn); document.write('/done.js\"></scr' + 'ipt>')</script>",
    "<script>const s = document.createElement('script'); s.integrity = 'sha256-wrong'; s.src = cdn + '/done.js'; document.head.append(s)</script>",
    "<script>const s = document.createElement('script'); s.textContent = 'done(loca' + 'tion.host == `campus.test`)'; document.head.append(s)</script>",
    "<p>x</p><script>document.querySelector('p').style.backgroundImage = `url(${cdn}/i.svg)`; loaded()</script>",
    "<p>x</p><script>document.head.appendChild(document.createElement('style')).append(`p {background: url('${cdn}/i.svg')}`); loaded()</script>",
    "<p>x</p><style></style><script>document.styleSheets[0].insertRule(`p {background: url(${cdn}/i.svg)}`); loaded()</script>",
    "<body><script>const f = document.body.appendChild(document.createElement('iframe')); f.contentDocument.write(`<img onload=parent.done(true) src=${cdn}/i.svg>`); f.contentDocument.close()</script>",
    "<p></p><iframe srcdoc=\"<script>fetch(parent.cdn + '/data.json').then(r => parent.done(r.ok && top === parent))</script>\"></iframe>",
    "<script>location = ['http:/', 'cdn.test', 'arrived'].join('/')</script>",
    "<script>onload = () => window['loca' + 'tion'].href = cdn + '/arrived'</script>",
    "<script>navigator.serviceWorker.register('/w.js'); navigator.serviceWorker.getRegistrations().then(all => done(!all.length && !window.RTCPeerConnection))</script>",
    "<script>done(done.constructor === Function && document.cookie.includes('sent=1'))</script>",
    "<script>try { document.querySelector('a[href*=#]') } catch { done(true) }</script>",
    "<form action=http://cdn.test/arrived target=_top></form><script>onload = () => document.forms[0].submit()</script>",
    "<script>document.write(`<img title=Dean's alt=\"a > b\" `); document.write(`onload=done(true) src=\"${cdn}/i.svg\">`)</script>",
    "<script>for (const part of ['<script>', 'done(loca' + 'tion.host == `campus.test`)', '</scr' + 'ipt>']) document.write(part)</script>",
    "<script>const s = document.createElement('script'); s.appendChild(new Text('done(loca' + 'tion.host == `campus.test`)')); document.head.append(s)</script>",
    "<script>onmessage = e => done(e.data === null)</script><iframe sandbox=allow-scripts src=http://cdn.test/frame></iframe>",
    "<iframe src=/a.pdf onload=\"done(this.contentDocument.links[0].textContent == 'Open http://campus.test/a.pdf')\"></iframe>",
];

pub const CODE_AND_STYLES: &[&str] = &[
    "<p></p><script>const p = document.querySelector('p'), seen = []; for (let n = 0; n < 50; n++) p.innerHTML += `<b onclick=\"seen.push(self['location'].host + '/top' + ${n}.5)\"></b>`; p.lastChild.click(); setTimeout(() => same([seen[0], 'campus.test/top49.5'], [performance.getEntries().filter(own => own.name.includes('/_yearbook/rewrite/')).length <= 1, true]))</script>",
    "<base href=/><svg><rect id=s width=9 height=9 /><use /></svg><script>const use = document.querySelector('use'); use.setAttribute('href', location.href + '#s'); s.setAttribute('fill', `url(${location.href}#g)`); setTimeout(() => same([use.getBBox().width, 9], [getComputedStyle(s).fill.includes('/web/'), false]), 50)</script>",
    "<script>Storage.prototype.setObject = function (key, value) { this.setItem(key, JSON.stringify(value)) }; localStorage.setObject('list', [1]); same([Storage.prototype.getItem.call(localStorage, 'list'), '[1]'], [sessionStorage.getItem('list'), null], [new Date({toString: () => '2019/03/01'}).getHours(), 0]); localStorage.removeItem('list')</script>",
    "<body><script>fetch('/a.pdf').then(r => r.blob()).then(blob => { const f = document.createElement('iframe'); f.src = URL.createObjectURL(blob); f.onload = () => done(f.contentDocument.links[0].textContent == 'Open http://campus.test/a.pdf'); document.body.append(f) })</script>",
    "<script>const run = eval, host = 'loca' + 'tion.host'; same(...[(0, eval)(host), run(host), self.eval(host), window['eval'](host), eval?.(host), eval.call(null, host)].map(seen => [seen, 'campus.test']))</script>",
    "<script>(function () { const own = 1; (0, eval)('var made = typeof own'); same([window.made, 'undefined'], [(eval)('own'), 1], [{eval: text => text}.eval('top'), 'top']) })()</script>",
    "<p style=\"background-image:url(/i.svg)\">x</p><script>const p = document.querySelector('p'), s = p.style; same([s.backgroundImage, 'url(\"/i.svg\")'], [s.getPropertyValue('background-image'), 'url(\"/i.svg\")'], [s.cssText, 'background-image: url(\"/i.svg\");'], [p.getAttribute('style'), 'background-image:url(/i.svg)'], [p.outerHTML, '<p style=\"background-image:url(/i.svg)\">x</p>'], [getComputedStyle(p).backgroundImage, 'url(\"http://campus.test/i.svg\")'])</script>",
    "<p style=\"background-image:url(/i.svg)\">x</p><script>const p = document.querySelector('p'); p.style.listStyleImage = 'url(../a.png)'; p.style.setProperty('--b', 'url(\"b.png\")'); p.style.backgroundImage = null; setTimeout(() => same([p.style['list-style-image'], 'url(\"../a.png\")'], [p.getAttribute('style'), 'list-style-image: url(\"../a.png\"); --b: url(\"b.png\");'], [p.outerHTML.includes('i.svg'), false]))</script>",
    "<p>x</p><script>const p = document.querySelector('p'); p.style = `background: url(${cdn}/i.svg)`; p.offsetWidth; loaded()</script>",
    "<style>p {}</style><p>x</p><script>document.styleSheets[0].cssRules[0].style.backgroundImage = `url(${cdn}/i.svg)`; loaded()</script>",
    "<iframe></iframe><script>const f = document.querySelector('iframe'), html = `<!doctype html><img src=\"${cdn}/i.svg\" onload=\"parent.shown(document.compatMode, Date())\">`, url = URL.createObjectURL(new Blob([html], {type: 'text/html'})); f.src = url; var shown = async (mode, date) => same([mode, 'CSS1Compat'], [date.slice(0, 18), 'Sat Jun 01 2019 15'], [f.src, url], [await (await fetch(url)).text(), html])</script>",
    "<script>const s = document.createElement('script'); s.src = URL.createObjectURL(new Blob(['done(loca' + 'tion.host == `campus.test`)'])); document.head.append(s); URL.revokeObjectURL(s.src)</script>",
    "<p>x</p><script>const l = document.createElement('link'); l.rel = 'stylesheet'; l.href = URL.createObjectURL(new Blob([`p {background: url(${cdn}/i.svg)}`], {type: 'text/css'})); document.head.append(l); loaded()</script>",
];

pub const REPLACED_GLOBALS: &[&str] = &[
    "<p></p><script>var Made = Date, URL = '/x', Map = 1, JSON = 1, Proxy = 1, Reflect = 1, RegExp = 1, String = 1, Request = 1, Headers = 1, URLSearchParams = 1, XMLHttpRequest = 1, Math = 1, Intl = 1, isNaN = 1, origin = 1, length = 9; Date = 1; const i = new Image(); i.src = cdn + '/i.svg'; document.cookie = 'own=1'; localStorage.own = 2; const p = document.querySelector('p'); p.innerHTML = '<a href=\"/x?y&amp;z\" style=\"cursor: url(c.cur), auto\">x</a>'; i.onload = () => fetch('/list').then(r => done(origin == 1 && r.headers.get('X-WP-TotalPages') == 3 && p.firstChild.pathname == '/x' && p.innerHTML == '<a href=\"/x?y&amp;z\" style=\"cursor: url(c.cur), auto\">x</a>' && document.cookie.indexOf('own=1') > 0 && localStorage.own == 2 && location.host == 'campus.test' && new Made(2019, 0, 1).getTime() == 1546293600000 && (0, eval)('loca' + 'tion.host') == 'campus.test'))</script>",
    "<p></p><script>var Made = Date; for (const [owner, names] of [[Array.prototype, 'map filter find every some includes toJSON'], [String.prototype, 'trim startsWith endsWith includes replaceAll matchAll toLowerCase'], [Map.prototype, 'get'], [URL, 'parse'], [Object, 'assign entries'], [Array, 'from']]) for (const name of names.split(' ')) { const own = owner[name]; owner[name] = function (...args) { if (new Error().stack.split('\\n').slice(0, 3).join().indexOf('client.js') > 0) done(`the client calls ${name}`), done = () => {}; return own ? own.apply(this, args) : this } } const i = new Image(); i.src = cdn + '/i.svg'; document.cookie = 'own=1'; localStorage.own = 2; const p = document.querySelector('p'); p.innerHTML = '<a href=\"/x?y&amp;z\" style=\"cursor: url(c.cur), auto\">x</a>'; i.onload = () => fetch('/list').then(r => done(r.headers.get('X-WP-TotalPages') == 3 && p.firstChild.pathname == '/x' && p.innerHTML == '<a href=\"/x?y&amp;z\" style=\"cursor: url(c.cur), auto\">x</a>' && document.cookie.indexOf('own=1') > 0 && localStorage.own == 2 && location.host == 'campus.test' && new Made(2019, 0, 1).getTime() == 1546293600000 && (0, eval)('loca' + 'tion.host') == 'campus.test'))</script>",
];

pub const RESPONSES: &[&str] = &[
    "<script>fetch('/list').then(({headers}) => same([headers.get('x-wp-totalpages'), '3'], [headers.get('Link'), '</list?page=2>; rel=next'], [headers.get('Content-Type'), 'application/json'], [headers.get('ETag'), null], [headers.get('Set-Cookie'), null], [document.cookie.includes('listed=1'), true]))</script>",
    "<script>document.cookie = 'listed=; path=/; max-age=0'; const x = new XMLHttpRequest(); x.open('GET', '/list'); x.setRequestHeader('Authorization', 'Bearer own'); x.onload = () => same([x.getResponseHeader('X-WP-TotalPages'), '3'], [x.getAllResponseHeaders().includes('x-wp-totalpages: 3\\r\\n'), true], [x.getResponseHeader('no such'), null], [document.cookie.includes('listed=1'), true]); x.send()</script>",
    "<script>onmessage = e => done(/first=1; second=2#end$/.test(e.data) || e.data)</script><iframe src=/enter#end></iframe>",
    "<script>for (const name of ['first', 'second']) document.cookie = name + '=0; path=/'; fetch('/enter').then(r => done(r.redirected && document.cookie.endsWith('first=1; second=2') || document.cookie))</script>",
];

pub const TIME: &[&str] = &[
    "<script>const near = time => time - 1559390400000 < 6e4 && time - 1559390400000 > -6e4; same(...[Date.now(), +new Date, Date.parse(Date()), performance.timeOrigin, performance.timing.navigationStart, new File([], 'a').lastModified, window.Temporal?.Now.instant().epochMilliseconds ?? Date.now()].map(time => [near(time), true]), [document.lastModified, '01/16/2019 00:30:00'])</script>",
    "<script>const first = Date.now(); class Own extends Date {} setTimeout(() => same([Date.now() > first, true], [new Own().getFullYear(), 2019], [new Own instanceof Own, true], [new Date().constructor, Date], [Date.length, 7]), 30)</script>",
    "<script>const d = new Date(2019, 0, 31, 23, 30); same([d.toISOString(), '2019-01-31T21:30:00.000Z'], [[d.getYear(), d.getMonth(), d.getDate(), d.getDay(), d.getHours()].join(), '119,0,31,4,23'], [d.getTimezoneOffset(), -120], [`${d}`, 'Thu Jan 31 2019 23:30:00 GMT+0200 (Eastern European Standard Time)'], [d.setMonth(6, 1), Date.UTC(2019, 6, 1, 20, 30)], [d.getTimezoneOffset(), -180], [d.toDateString(), 'Mon Jul 01 2019'], [new Date(NaN).setFullYear(2019), Date.UTC(2018, 11, 31, 22)], [`${new Date(NaN)}${new Date(NaN).getHours()}`, 'Invalid DateNaN'])</script>",
    "<script>same(...[[[2019, 2, 31, 3, 30], '03-31T01:30'], [[2019, 9, 27, 3, 30], '10-27T00:30'], [[2019, 9, 27, 4, 30], '10-27T02:30'], [['2019-06-01'], '06-01T00:00'], [['2019-06-01T10:00'], '06-01T07:00'], [['2019-06-01 10:00:00'], '06-01T07:00'], [['2019/06/02'], '06-01T21:00'], [['June 1, 2019 3:00 PM'], '06-01T12:00'], [['2019-06-01T10:00:00.000Z'], '06-01T10:00'], [['2019-06-01T10:00-02:00'], '06-01T12:00'], [['1 Jun 2019 10:00 EST'], '06-01T15:00']].map(([args, utc]) => [new Date(...args).toISOString().slice(5, 16), utc]))</script>",
    "<script>const hour = {hour: 'numeric', hourCycle: 'h23'}, format = Intl.DateTimeFormat('en-GB'); same([format.format(), '01/06/2019'], [format.formatToParts()[4].value, '2019'], [format.resolvedOptions().timeZone, 'Europe/Athens'], [new Date().toLocaleTimeString('en', hour), '15'], [new Date().toLocaleString('en', {...hour, timeZone: 'UTC'}), '12'], [window.Temporal ? `${Temporal.Now.plainDateTimeISO().hour} ${Temporal.Now.timeZoneId()}` : '15 Europe/Athens', '15 Europe/Athens'])</script>",
    "<script>document.cookie = 'kept=1; expires=Sun, 02 Jun 2019 00:00:00 GMT'; document.cookie = 'gone=1; expires=Fri, 31 May 2019 00:00:00 GMT'; same([document.cookie.includes('kept'), true], [document.cookie.includes('gone'), false])</script>",
    "<script>onmessage = e => same([e.data.slice(0, 18), 'Sat Jun 01 2019 15'], [frames[1].Date().slice(0, 18), 'Sat Jun 01 2019 15'])</script><iframe src=/clock></iframe><iframe></iframe>",
    "<script>const text = URL.createObjectURL(new Blob(['postMessage(name + Date())'])); Promise.all(['/clock.js', text].flatMap(url => ['classic', 'module'].map(type => new Promise(tell => new Worker(url, {type, name: 'own '}).onmessage = tell)))).then(all => same(...all.map(e => [e.data.slice(0, 22), 'own Sat Jun 01 2019 15'])))</script>",
];
