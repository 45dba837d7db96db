<?xml version="1.0" encoding="UTF-8"?>
<sitemapindex xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{% for address, numbers in maps %}{% for number in numbers %}<sitemap><loc>{{ address }}?p={{ number }}</loc></sitemap>
{% endfor %}{% endfor %}</sitemapindex>
