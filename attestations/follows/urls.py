from django.urls import path

from attestations.follows import views

urlpatterns = [
    path("follow/<slug:kind>/<slug:slug>", views.page, name="follow"),
    path("unsubscribe/<str:token>", views.unsubscribe, name="unsubscribe"),
]
