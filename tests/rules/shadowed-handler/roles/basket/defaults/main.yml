---
basket_unit: shop
