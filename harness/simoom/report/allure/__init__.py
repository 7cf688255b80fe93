"""Allure results, and the report that the Allure program makes of them."""
