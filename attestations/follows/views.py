"""The pages for following, unfollowing and unsubscribing."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.csrf import csrf_exempt

from attestations.follows import following
from attestations.texts.views import signed_in
from kernelindex.accounts.models import User
from kernelindex.web.forms import Form, form_for, form_page, submit
from kernelindex.web.pages import site_address


@form_page
@signed_in
def page(request: HttpRequest, user: User, kind: str, slug: str) -> HttpResponse:
    own = user.follows.filter(kind=kind)
    if request.POST.get("action") == "unfollow":  # before the topic's lookup, which fails if it is withdrawn
        own.filter(name=slug).delete()
        messages.success(request, "You no longer follow it.")
        return redirect("account")
    form, topic = form_for(request, Form), following.topic_of(kind, slug)

    if topic.name != slug and request.method != "POST":
        return redirect(request.path.removesuffix(slug) + topic.name)

    def start(fields: dict[str, Any]) -> HttpResponse:
        following.follow(user, kind, slug, site_address(request))
        messages.success(request, f"You follow {topic.title}. Its news goes to {user.email}.")
        return redirect(topic.path)

    context = {"form": form, "topic": topic, "is_followed": own.filter(name=slug).exists()}
    return submit(form, start) or render(request, "attestations/follows/follow.html", context, status=form.status)


@csrf_exempt  # a mail program posts here, and the signed token authorises it
@form_page
def unsubscribe(request: HttpRequest, token: str) -> HttpResponse:
    own = following.subscriber(token).follows.all()
    if request.method == "POST":
        own.delete()
    return render(request, "attestations/follows/unsubscribe.html", {"count": own.count()})
