<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ feed_url }}</id>
  <title>Changes in {{ wording::address(url) }}</title>
  <updated>{{ updated.iso() }}</updated>
  <author><name>{{ reader.brand.archive_name() }}</name></author>
  <link rel="self" href="{{ feed_url }}"/>
  <link rel="alternate" type="text/html" href="{{ reader.pages.join(&links::changes(url)) }}"/>
  {%- for entry in entries %}
  {%- let after = entry.difference.after.clone() %}{% let badge = Badge::from(entry.difference.kind.clone()) %}
  <entry>
    <id>{{ reader.pages.join(&links::evidence(after.url.clone(), after.time.clone())) }}#{{ after.status }}{% if let Some(digest) = after.digest %}-{{ digest }}{% endif %}</id>
    <title>{{ badge.label }}: {{ entry.title }}</title>
    <updated>{{ after.time.iso() }}</updated>
    <link href="{{ entry.absolute_link(reader) }}"/>
    <category term="{{ self::kind_name(entry.difference.kind.clone()) }}"/>
    <summary>{{ after.url }}
      {%- if let Some(target) = entry.target %} redirected to {{ target }}
      {%- else if entry.difference.kind == ChangeKind::Changed %} had changed
      {%- else if entry.difference.kind == ChangeKind::Template %} showed this change
      {%- else %} {{ wording::describe_response(after) }}{% endif %} on {{ after.time.date() }}.</summary>
  </entry>
  {%- endfor %}
</feed>
